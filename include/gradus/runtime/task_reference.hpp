#pragma once

#include <gradus/types/extents.hpp>

namespace gradus::detail {

/// A reference to a callable, which must outlive it.
template <class... Arguments>
class task_reference {
 public:
  template <class Body>
  task_reference(const Body& body)
      : body_(&body),
        call_([](const void* self, Arguments... given) { (*static_cast<const Body*>(self))(given...); }) {}

  void operator()(Arguments... given) const { call_(body_, given...); }

 private:
  const void* body_;
  void (*call_)(const void*, Arguments...);
};

using range_task = task_reference<index_t, index_t>;

}  // namespace gradus::detail
