// `gradus generate` on many machines:
//
//   mpiexec -n 4 gradus_mpi generate --model M --input prompts.jsonl --json > answers.jsonl
//
// Rank 0 reads a round of prompts and deals them out, every rank answers its share on its own batching backend, and
// rank 0 writes the answers in order. A prompt's tokens do not depend on its batch, so the file is one process's.

#include <mpi.h>

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "../cli/answers.hpp"
#include "../cli/console.hpp"

namespace cli {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(record, place, text, is_json, fault)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(task, source, index)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(answer, output, notes, tokens, failed, used_drawn_seed)

}  // namespace cli

namespace {

// MPI's default error handler ends the job, so no status needs checking.

struct world {
  int rank = 0;
  int size = 1;

  world() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
  }
};

/// An item a message, which keeps each far below the 2 GB that MPI can count. CBOR, unlike JSON, carries any bytes.
template <class Item>
void send(const std::vector<Item>& items, int rank) {
  const std::uint64_t count = items.size();
  MPI_Send(&count, 1, MPI_UINT64_T, rank, 0, MPI_COMM_WORLD);
  for (const Item& item : items) {
    const std::vector<std::uint8_t> bytes = nlohmann::json::to_cbor(item);
    MPI_Send(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, rank, 0, MPI_COMM_WORLD);
  }
}

template <class Item>
std::vector<Item> receive(int rank) {
  std::uint64_t count = 0;
  MPI_Recv(&count, 1, MPI_UINT64_T, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  std::vector<Item> items(count);
  for (Item& item : items) {
    MPI_Status status;
    MPI_Probe(rank, 0, MPI_COMM_WORLD, &status);
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    std::vector<std::uint8_t> bytes(size);
    MPI_Recv(bytes.data(), size, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    nlohmann::json::from_cbor(bytes).get_to(item);
  }
  return items;
}

std::vector<cli::answer> answer_all(cli::answerer& model, const std::vector<cli::task>& share) {
  for (const cli::task& each : share) model.submit(each);
  std::vector<cli::answer> answers;
  while (model.pending() > 0) answers.push_back(model.next());
  return answers;
}

/// Dealing in turn spreads a run of long prompts over all ranks.
std::vector<std::vector<cli::task>> deal(cli::task_reader& tasks, std::size_t ranks, std::size_t each) {
  std::vector<std::vector<cli::task>> shares(ranks);
  for (std::size_t i = 0; i < ranks * each; ++i) {
    std::optional<cli::task> next = tasks.next();
    if (!next) break;
    shares[i % ranks].push_back(std::move(*next));
  }
  return shares;
}

/// An empty share tells a rank that the input has ended.
cli::exit_status lead(const cli::arguments& given, cli::answerer& model, std::uint64_t seed) {
  cli::task_reader tasks(given);
  cli::answer_writer writer(given, seed);
  for (int ranks = world().size; ranks > 0;) {
    const auto shares = deal(tasks, ranks, cli::answerer::window(given));
    for (int rank = 1; rank < ranks; ++rank) send(shares[rank], rank);
    while (ranks > 0 && shares[ranks - 1].empty()) --ranks;

    std::vector<std::vector<cli::answer>> answers{answer_all(model, shares[0])};
    for (int rank = 1; rank < ranks; ++rank) answers.push_back(receive<cli::answer>(rank));
    for (std::size_t turn = 0; turn < answers[0].size(); ++turn) {
      for (const auto& of_rank : answers) {
        if (turn < of_rank.size()) writer.write(of_rank[turn]);
      }
    }
  }
  return writer.finish();
}

cli::exit_status follow(cli::answerer& model) {
  for (std::vector<cli::task> share; !(share = receive<cli::task>(0)).empty();) send(answer_all(model, share), 0);
  return cli::success;
}

cli::exit_status generate_on_all_ranks(const cli::arguments& given) {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  cli::exit_status status = cli::failed;
  try {
    std::uint64_t seed = cli::draw_seed();
    MPI_Bcast(&seed, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    cli::answerer model(given, seed);
    status = world().rank == 0 ? lead(given, model, seed) : follow(model);
    if (given.stats) model.report_statistics();
  } catch (const std::exception& error) {
    cli::write_note(cli::complaint("rank " + std::to_string(world().rank) + ": " + error.what()));
    MPI_Abort(MPI_COMM_WORLD, cli::failed);  // The others would wait for this one for ever.
  }
  MPI_Finalize();
  return status;
}

}  // namespace

int main(int argc, char** argv) { return cli::run(argc, argv, generate_on_all_ranks); }
