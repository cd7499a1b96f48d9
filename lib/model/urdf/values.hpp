// Checks of the elements that give their values as attributes, which links, joints and collision shapes share.
#pragma once

#include "model/tree.hpp"
#include "model/xml/element.hpp"

namespace dynjit::model {

/// Beside a full set of attributes an unknown one is an extension. In place of one, it is probably that one misspelt.
void check_unknown_attributes(const Element& element, Words known, bool is_complete);

/// SDF gives values as content, which a URDF reader would pass over.
void check_has_no_content(const Element& element);

struct Origin {
  Point xyz = {};
  Point rpy = {};
};

/// The <origin> inside an element, which is zero if there is none.
Origin checked_origin(const Element& owner);

}  // namespace dynjit::model
