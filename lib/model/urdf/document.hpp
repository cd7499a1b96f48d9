// From text to an XML document whose root is <robot>, within the limits.
#pragma once

#include <tinyxml2.h>

#include <string>

#include "model/report.hpp"

namespace dynjit::model {

class RobotDocument {
 public:
  RobotDocument(std::string text, Report& report);
  const tinyxml2::XMLElement& robot() const { return *document_.RootElement(); }

 private:
  // References are left to expand_references: tinyxml2 takes quadratic time over broken ones, and can make bad UTF-8.
  tinyxml2::XMLDocument document_{/*processEntities=*/false};
};

}  // namespace dynjit::model
