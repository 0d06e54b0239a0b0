# Each target gradus::<name>, and what it needs. The source tree and the installed package both read this file, so
# add_subdirectory and find_package cannot differ. provide.cmake explains the keywords.

# Hana and Thrust are used as plain headers: Thrust's own CMake package looks for a CUDA toolkit.
gradus_component(core HEADERS HANA=boost/hana/tuple.hpp THRUST=thrust/for_each.h
                 PACKAGES "OpenMP COMPONENTS CXX" LINK OpenMP::OpenMP_CXX)
gradus_component(text HEADERS PCRE2=pcre2.h UTF8PROC=utf8proc.h LIBRARIES PCRE2=pcre2-8 UTF8PROC=utf8proc
                 PACKAGES "nlohmann_json 3.10" LINK nlohmann_json::nlohmann_json)
gradus_component(hub PACKAGES "nlohmann_json 3.10" CURL "OpenSSL COMPONENTS Crypto"
                 LINK nlohmann_json::nlohmann_json CURL::libcurl OpenSSL::Crypto)
gradus_component(serving NEEDS core PACKAGES tl-expected Threads LINK tl::expected Threads::Threads)
gradus_component(llama_cpp NEEDS core text PACKAGES llama LINK llama)
gradus_component(gradus NEEDS core text hub)
gradus_component(compiled NEEDS gradus SOURCES compiled/cpu.cpp compiled/text.cpp)
