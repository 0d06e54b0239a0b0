// Static shapes and graphs, on the device that counts what a GPU would be asked.

#include <gradus/models.hpp>

#include "tables.hpp"

namespace api_0_2::static_shapes {

using namespace tables;

TEST_CASE("0.1: each option of static shapes changes the device's work") {
  const auto model = gpt2<emulated>::load(checkpoint("gpt2"));
  const auto graphs = [&](const std::string& options) {
    return generate(model, {{1, 2}}, parse_options("max_new_tokens=12,ignore_eos_token," + options)).statistics.graphs;
  };
  CHECK(graphs("!static_shapes") == 0);
  CHECK(graphs("static_shapes,bucket_width=16,!use_graphs") == 0);
  CHECK(graphs("static_shapes,bucket_width=16") == 2);  // The prompt's, and one bucket's.
  CHECK(graphs("static_shapes,bucket_width=16,limit_graphs") == 1);
  CHECK(graphs("static_shapes,bucket_width=8") == 3);
  CHECK(graphs("static_shapes,bucket_width=8,reuse_cache") == 2);

  const auto waits = [&](const std::string& options) {
    const std::int64_t before = emulated_counters().synchronizations;
    graphs(options);
    return emulated_counters().synchronizations - before;
  };
  CHECK(waits("ignore_eos") < waits("!ignore_eos"));
}

TEST_CASE("0.2: the more of a step a graph holds, the fewer launches there are") {
  const auto model = gpt2<emulated>::load(checkpoint("gpt2"));
  const sequences<emulated> prompt{{1, 2}};
  const generation_options options{.max_new_tokens = 30, .ignore_eos_token = true};
  const id_list expected = generate(model, prompt, options).sequences[0][0].ids;
  const auto launches = [&](const static_shape_options& shapes, index_t graphs) {
    generation_plan<emulated> plan = plan_generation(model, prompt, options);
    plan.shapes = shapes;
    const std::int64_t before = emulated_counters().launches;
    const generation_result result =
        decode(generation_step(model, plan), all_sequences_finished, plan.start(model, prompt),
               generation_record(plan.strategy, prompt, plan.record))
            .second.finish();
    CHECK((result.sequences[0][0].ids == expected && result.statistics.graphs == graphs));
    return emulated_counters().launches - before;
  };
  const std::int64_t by_model = launches({.graphs = graph_scope::model}, 1);
  CHECK(launches({.graphs = graph_scope::none}, 0) > by_model);
  CHECK(launches({.graphs = graph_scope::whole_step}, 1) < by_model);
  launches({.bucket_width = 16, .graph_for_prompt = true}, 3);
}

}  // namespace api_0_2::static_shapes
