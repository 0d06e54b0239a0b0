# Sourced by on_gpu and bundle, in the root of the source tree.

# Builds the device suite and its benchmark with CUDA, in $GRADUS_BUILD or build/cuda, and sets $build to that folder.
build_for_gpu() {
  source examples/packages.sh
  build=${GRADUS_BUILD:-build/cuda}
  [ -e "$build/CMakeCache.txt" ] || configure tests -B "$build" -DGRADUS_WITH_CUDA=ON
  cmake --build "$build" --parallel "$(build_jobs)" --target test_cuda bench_gpu
}
