// What the table of options contributes to a kernel's identity.
#pragma once

#include "dynjit/option_table.hpp"
#include "support/hash.hpp"

namespace dynjit {

template <class Value>
void hash_option_value(Hasher& hasher, const Value& value) {
  if constexpr (requires { value.has_value(); }) {
    hasher.add(value.has_value(), value.value_or(typename Value::value_type{}));
  } else if constexpr (requires { typename Value::mapped_type; }) {
    hasher.add(value.size());
    for (const auto& [key, mapped] : value) hasher.add(key, mapped);
  } else if constexpr (std::is_same_v<Value, std::vector<ExtraFrame>>) {
    hasher.add(value.size());
    for (const auto& [name, link, xyz, rpy] : value) hasher.add(name, link, xyz, rpy);
  } else if constexpr (std::is_same_v<Value, std::vector<Constraint>>) {
    hasher.add(value.size());
    for (const auto& [frame, other, kind, kp, kd] : value) hasher.add(frame, other, kind, kp, kd);
  } else {
    hasher.add(value);
  }
}

/// Adds the options that are `InIdentity::always`.
template <class Options>
void hash_standing_options(Hasher& hasher, const Options& options) {
  for_each_option<Options>([&](const OptionInfo& info, const char*, auto field) {
    if (info.identity == InIdentity::always) hash_option_value(hasher, field(options));
  });
}

/// Of the options that are `InIdentity::when_set`, or nothing if they all have their defaults.
template <class Options>
std::optional<Hash> hash_of_set_options(const Options& options) {
  const Options defaults;
  std::vector<Hash> set;
  for_each_option<Options>([&](const OptionInfo& info, const char*, auto field) {
    const auto hash_in = [&](const Options& values) {
      Hasher hasher;
      hash_option_value(hasher.add(std::string_view(info.name)), field(values));
      return hasher.hash();
    };
    if (info.identity == InIdentity::when_set && hash_in(options) != hash_in(defaults)) set.push_back(hash_in(options));
  });
  return set.empty() ? std::nullopt : std::optional(Hasher().add(set).hash());
}

/// The options that are hashed by value, with the others at their defaults.
template <class Options>
Options hashed_options(const Options& options) {
  Options hashed;
  for_each_option<Options>([&](const OptionInfo& info, const char*, auto field) {
    if (info.identity == InIdentity::when_set || info.identity == InIdentity::always) field(hashed) = field(options);
  });
  return hashed;
}

}  // namespace dynjit
