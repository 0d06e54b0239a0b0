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
# nvcc's host compiler needs OpenMP too: of an inline function the linker keeps any one copy.
gradus_component(cuda NEEDS core PACKAGES "CUDAToolkit 13" LINK CUDA::cublas CUDA::cudart_static
                 OPTIONS $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20> $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>
                         $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fopenmp>)
gradus_component(gradus NEEDS core text hub)
# The sources that take longest come first.
gradus_component(compiled NEEDS gradus PACKAGES Threads LINK Threads::Threads DEFINITIONS GRADUS_COMPILED
                 SOURCES grammar.cpp engine.cpp checkpoints.cpp kernels.cpp chat_template.cpp families.cpp models.cpp
                         replies.cpp host.cpp runtime.cpp)
gradus_component(server NEEDS compiled serving HEADERS BEAST=boost/beast/http/parser.hpp SOURCES server.cpp http.cpp)
