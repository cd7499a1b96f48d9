// What the file gives in a place or a spelling that no URDF reader looks for.
#pragma once

#include "model/xml/element.hpp"

namespace dynjit::model {

/// With `tag` absent its default applies, so another element that gives a position or direction probably meant it.
void check_has_no_stand_in(const Element& owner, std::string_view tag);

void check_strays_in_link(const Element& link);
void check_strays_in_joint(const Element& joint);
void check_strays_in_robot(const Element& robot);

/// For "damping" or "friction".
void check_stray_drag(const Element& joint, const char* drag);

}  // namespace dynjit::model
