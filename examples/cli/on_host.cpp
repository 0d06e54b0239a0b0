#include "device_engine.hpp"

template std::unique_ptr<cli::engine> cli::load_engine<gradus::cpu>(const std::string&, const gradus::load_options&);
template std::unique_ptr<cli::engine> cli::load_engine<gradus::emulated>(const std::string&,
                                                                         const gradus::load_options&);
