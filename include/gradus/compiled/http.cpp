// Of gradus::server: the one file that reads Boost.Beast.

#include <gradus/compiled/settings.hpp>

#include <gradus/server/http.ipp>
