"""Tasks of asyncio share one running batch, as threads do."""

import asyncio

import gradus

pipeline = gradus.Pipeline("HuggingFaceTB/SmolLM2-135M-Instruct")


async def main() -> None:
    prompts = [f"The capital of {country} is" for country in ("France", "Italy", "Japan")]
    for reply in await asyncio.gather(*(pipeline.agenerate(prompt, max_new_tokens=1) for prompt in prompts)):
        print(reply.text, reply.statistics.tokens_in)

    async for piece in pipeline.astream([{"role": "user", "content": "What is the capital of France?"}]):
        print(piece, end="", flush=True)
    print()


asyncio.run(main())
