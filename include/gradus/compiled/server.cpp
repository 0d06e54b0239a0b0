// Of gradus::server: the API.

#include <gradus/compiled/settings.hpp>

#include <gradus/server/server.ipp>
