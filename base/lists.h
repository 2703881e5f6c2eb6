#pragma once

#include <algorithm>
#include <functional>
#include <type_traits>
#include <vector>

namespace gpustack {

template <class Range, class Value>
bool contains(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

/// The first item whose `member` equals `key`, or null.
template <class Item, class Member, class Key>
const Item* find_by(const std::vector<Item>& items, Member Item::*member, const Key& key) {
  const auto found =
      std::find_if(items.begin(), items.end(), [&](const Item& item) { return item.*member == key; });
  return found != items.end() ? &*found : nullptr;
}

template <class Item, class Range = std::initializer_list<Item>>
void append(std::vector<Item>& items, const Range& more) {
  items.insert(items.end(), std::begin(more), std::end(more));
}

/// Appends the item unless it is there already.
template <class Item>
void append_once(std::vector<Item>& items, std::type_identity_t<Item> item) {
  if (!contains(items, item)) items.push_back(std::move(item));
}

template <class Value>
void sort_unique(std::vector<Value>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

/// What a function, or a member, gives for each item. It stands in for std::views::transform, which clang 14
/// cannot compile.
template <class Range, class Function>
auto transformed(const Range& items, Function function) {
  std::vector<std::decay_t<std::invoke_result_t<Function&, decltype(*std::begin(items))>>> results;
  results.reserve(std::size(items));
  for (const auto& item : items) results.push_back(std::invoke(function, item));
  return results;
}

}  // namespace gpustack
