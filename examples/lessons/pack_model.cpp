// Packs a model in 4 bits, once. After that it loads in a moment, whatever its size. Usage: pack_model FOLDER

#include <filesystem>
#include <iostream>

#include <gradus/pack.hpp>
#include <gradus/pipeline.hpp>

using namespace gradus;

int main(int argc, char** argv) {
  const std::filesystem::path folder = argc > 1 ? argv[1] : "smollm2-q4";
  pack("HuggingFaceTB/SmolLM2-135M-Instruct", folder,
       {.weights = weight_format::q4, .on_progress = hub::progress_bar()});
  const pipeline model(folder);
  std::cout << model("The capital of France is", {.max_new_tokens = 8}) << '\n';
}
