/** The C interface of gradus: generation into the caller's buffer, with continuous batching behind it, and scoring.
 *
 * No exception leaves these functions, and none keeps a pointer after it returns. Any number of threads may call them
 * at once, on one handle too, except that a handle must not be in use when it is freed.
 *
 * Each parameter struct starts with its own size. Zero it, set `size` to its `sizeof`, and set what you need: zero is
 * every member's default, and a null pointer stands for a struct of defaults. Members are only ever added, at the end.
 * A program therefore runs with a newer library, and with an older one unless it sets a member which that one lacks.
 */

#ifndef GRADUS_H
#define GRADUS_H

/* NOLINTBEGIN(modernize-*): this is C. */

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What a call gives: `GRADUS_OK`, or why it failed. Any call may give `GRADUS_INVALID_ARGUMENT` for a null pointer
 * that it needs or a wrong `size`, `GRADUS_UNSUPPORTED` for a member that this version lacks,
 * `GRADUS_OUT_OF_MEMORY` and `GRADUS_FAILED`. */
typedef int32_t gradus_status;

/** The values of `gradus_status`. Codes are only ever added. Treat one that you do not know as a failure. */
enum {
  GRADUS_OK = 0,               /**< The call succeeded. */
  GRADUS_INVALID_ARGUMENT = 1, /**< A null pointer, a value out of its range, or a wrong `size`. */
  GRADUS_BUFFER_TOO_SMALL = 2, /**< The count that was asked for holds the size that is needed. */
  GRADUS_LIMIT_EXCEEDED = 3,   /**< A prompt past the model's positions, or the cache's limit. */
  GRADUS_OUT_OF_MEMORY = 4,    /**< An allocation failed. */
  GRADUS_NOT_FOUND = 5,        /**< A model, a file, a tokenizer or a chat template does not exist. */
  GRADUS_IO = 6,               /**< Reading or writing a file failed. */
  GRADUS_BAD_FORMAT = 7,       /**< A file or a text breaks the rules of its format. */
  GRADUS_UNSUPPORTED = 8,      /**< Something that gradus lacks, such as a member of a newer version. */
  GRADUS_NETWORK = 9,          /**< The Hub could not be reached, or its answer is of no use. */
  GRADUS_ACCESS_DENIED = 10,   /**< A model is gated, or the Hub refuses the token. */
  GRADUS_CANCELLED = 11,       /**< The backend was shut down, or its loading was cancelled. */
  GRADUS_BUSY = 12,            /**< The queue is full. The same request may succeed later. */
  GRADUS_FAILED = 13           /**< Anything else. */
};

/** Why this thread's last failed call failed. It is never null, and stays until the thread's next failure. */
const char* gradus_last_error(void);

/** The library's version, such as "0.2.0". */
const char* gradus_version(void);

/** Lets one thread end what others wait for. Once requested it stays so. */
typedef struct gradus_cancellation gradus_cancellation;

/** Makes a cancellation that is not yet requested. */
gradus_status gradus_cancellation_create(gradus_cancellation** created);

/** Ends the calls that were given it. With null it does nothing. */
void gradus_cancellation_request(gradus_cancellation* cancellation);

/** Frees a cancellation. With null it does nothing. */
void gradus_cancellation_free(gradus_cancellation* cancellation);

/** A model, its tokenizer, and the threads that run it. */
typedef struct gradus_backend gradus_backend;

/** Reports how far loading has come. It runs on the thread that called gradus_backend_create, with the bytes of a
 * file that is being downloaded, and then with no `file` and the bytes of the weights that are read. `total` is 0
 * while it is unknown. It returns 0 to go on, and anything else to end the call with GRADUS_CANCELLED. */
typedef int (*gradus_progress_callback)(const char* file, uint64_t done, uint64_t total, void* user_data);

/** How a model is loaded and served. */
typedef struct gradus_backend_params {
  size_t size;                             /**< The `sizeof` of this struct. */
  const char* weights;                     /**< "stored" (the default), "f32", "f16", "bf16", "q8", "q6" or "q4". */
  const char* revision;                    /**< A branch, a tag or a commit on the hub. Default: "main". */
  const gradus_cancellation* cancellation; /**< Ends a download. */
  uint64_t max_cache_bytes;                /**< For all keys and values. Default: 2 GiB, at most half the memory. */
  uint32_t workers;                        /**< How many, each with a batch of its own. Default: 1. */
  uint32_t threads;                        /**< For each worker. By default they share the cores. */
  uint32_t max_batch;                      /**< The requests that a worker runs together. Default: 16. */
  uint32_t max_queued;                     /**< The requests that may wait. Default: 256. */
  uint32_t refuse_when_full;               /**< If not 0, one more gets GRADUS_BUSY, and does not wait. */
  uint32_t reserved;                       /**< Must be 0. */
  const char* adapter;                     /**< A LoRA adapter to merge in, named as a model is. */
  const char* activations;                 /**< "f32" (the default) or "bf16". */
  gradus_progress_callback progress;       /**< Told how far loading has come. */
  void* progress_user_data;                /**< Passed on to `progress`. */
  uint64_t no_generation_config;           /**< If not 0, the checkpoint's settings give only its special tokens. */
} gradus_backend_params;

/** Loads a model, and starts its workers. `model` is a folder, or a name or an address on the Hugging Face Hub. On
 * failure `*created` is null.
 * \retval GRADUS_NOT_FOUND if the model or one of its files does not exist.
 * \retval GRADUS_NETWORK if the Hub cannot be reached, and the cache lacks the model.
 * \retval GRADUS_ACCESS_DENIED if the model is gated, or the Hub refuses the token.
 * \retval GRADUS_IO if a file cannot be read or written.
 * \retval GRADUS_BAD_FORMAT if one is damaged.
 * \retval GRADUS_UNSUPPORTED if the model needs something that gradus lacks.
 * \retval GRADUS_LIMIT_EXCEEDED if its weights do not fit in memory.
 * \retval GRADUS_CANCELLED if the cancellation or the callback ended the loading. */
gradus_status gradus_backend_create(const char* model, const gradus_backend_params* params, gradus_backend** created);

/** Ends every running, waiting and later request with GRADUS_CANCELLED. */
void gradus_backend_shutdown(gradus_backend* backend);

/** Frees a backend, which no call may be using. With null it does nothing. */
void gradus_backend_free(gradus_backend* backend);

/** How text is encoded and decoded. Each function reads the members that concern it. Any value but 0 turns a flag
 * on. */
typedef struct gradus_text_params {
  size_t size;                   /**< The `sizeof` of this struct. */
  const char* variables;         /**< encode_chat: a JSON object for the template, such as {"tools": [...]}. */
  uint32_t no_generation_prompt; /**< encode_chat: does not begin the assistant's turn. */
  uint32_t no_special_tokens;    /**< encode: adds none of the tokenizer's own, such as a BOS. */
  uint32_t plain_special_tokens; /**< encode: text that spells a special token stays plain text. */
  uint32_t keep_special_tokens;  /**< decode: writes them too. */
  uint64_t reserved;             /**< Must be 0. */
} gradus_text_params;

/** Writes the token ids of a UTF-8 text to `ids`, and their number to `*count`. A buffer may be null if its capacity
 * is 0, which asks for the size.
 * \retval GRADUS_BUFFER_TOO_SMALL if they do not fit. `*count` then has their number.
 * \retval GRADUS_INVALID_ARGUMENT if the text is not valid UTF-8.
 * \retval GRADUS_NOT_FOUND if the model has no tokenizer. */
gradus_status gradus_encode(const gradus_backend* backend, const char* text, size_t length,
                            const gradus_text_params* params, int32_t* ids, size_t capacity, size_t* count);

/** Writes the prompt for a chat's next turn, as `gradus_encode` does. `messages` is JSON, such as
 * `[{"role": "user", "content": "Hi"}]`.
 * \retval GRADUS_BUFFER_TOO_SMALL if they do not fit. `*count` then has their number.
 * \retval GRADUS_BAD_FORMAT if the messages or the variables are not JSON.
 * \retval GRADUS_INVALID_ARGUMENT if the template refuses them.
 * \retval GRADUS_NOT_FOUND if the model has no tokenizer or no chat template. */
gradus_status gradus_encode_chat(const gradus_backend* backend, const char* messages, size_t length,
                                 const gradus_text_params* params, int32_t* ids, size_t capacity, size_t* count);

/** Writes the UTF-8 text of some token ids to `text`, with no terminating zero, and its size to `*length`.
 * \retval GRADUS_BUFFER_TOO_SMALL if it does not fit. `*length` then has its size.
 * \retval GRADUS_NOT_FOUND if the model has no tokenizer. */
gradus_status gradus_decode(const gradus_backend* backend, const int32_t* ids, size_t count,
                            const gradus_text_params* params, char* text, size_t capacity, size_t* length);

/** The settings of one request, which replace the model's own. */
typedef struct gradus_generate_params {
  size_t size;                             /**< The `sizeof` of this struct. */
  const gradus_cancellation* cancellation; /**< Unlike the callback, it also ends a request that has no token yet. */
  uint64_t seed;                           /**< Of the draws. */
  uint32_t max_new_tokens;                 /**< The most tokens. Default: as many as the buffer holds. */
  uint32_t ignore_eos_token;               /**< If not 0, generation goes on past an end token. */
  float temperature;                       /**< Divides the scores before sampling. 0 is greedy. */
  uint32_t top_k;                          /**< Samples among the k best tokens. 0 is off. */
  float top_p;                             /**< Samples among the fewest best with this much probability. 0 is off. */
  float frequency_penalty;                 /**< Subtracted each time that a token was generated. 0 is off. */
  float repetition_penalty;                /**< Above 1, discourages the tokens so far. 0 is off. */
  uint32_t reserved;                       /**< Must be 0. */
  uint64_t top_logprobs; /**< The callback gets this many of the model's best tokens at each place. At most 256. */
} gradus_generate_params;

/** A token that the model could have chosen. These lie in arrays, so they never gain members. */
typedef struct gradus_token_logprob {
  int32_t id;    /**< The token. */
  float logprob; /**< The natural logarithm of its probability. */
} gradus_token_logprob;

/** A token that was just generated. It belongs to the library, lasts for one call of the callback, and may gain
 * members. */
typedef struct gradus_token {
  size_t size;        /**< The library's `sizeof`, which says which members it has. */
  int32_t id;         /**< The token. */
  float logprob;      /**< Its log-probability: the model's own, before temperature and penalties. */
  const char* text;   /**< The whole characters that this token completes, and a zero. Empty with no tokenizer. */
  size_t text_length; /**< In bytes, without the zero. */
  uint32_t is_last;   /**< 1 if the request ends with it, at an end token or at any limit. */
  const gradus_token_logprob* top_logprobs; /**< The model's own best tokens here, best first. */
  size_t top_logprobs_count;                /**< Fewer than were asked for if the model allows no more tokens. */
} gradus_token;

/** Gets each token as it is generated. It runs on the thread that called gradus_generate. It returns 0 to go on,
 * and anything else to end the request. */
typedef int (*gradus_token_callback)(const gradus_token* token, void* user_data);

/** Generates after a prompt. It writes the new tokens to `output`, an end token included, and their number to
 * `*count`, which is 0 on failure. A request that its caller ends gives GRADUS_OK and the tokens so far. `callback`
 * may be null.
 * \retval GRADUS_INVALID_ARGUMENT if the prompt is empty, an id is outside the vocabulary, or a setting is out of
 * its range.
 * \retval GRADUS_LIMIT_EXCEEDED if the prompt is past the model's positions, or the request past the cache's limit.
 * \retval GRADUS_BUSY if the queue is full, and `refuse_when_full` is set.
 * \retval GRADUS_CANCELLED if the backend was shut down. */
gradus_status gradus_generate(const gradus_backend* backend, const int32_t* prompt, size_t prompt_length,
                              const gradus_generate_params* params, gradus_token_callback callback, void* user_data,
                              int32_t* output, size_t capacity, size_t* count);

/** What `gradus_score` gives beside the scores. */
typedef struct gradus_score_params {
  size_t size;         /**< The `sizeof` of this struct. */
  size_t top_logprobs; /**< How many of the model's best tokens to give at each place. At most 256. */
} gradus_score_params;

/** Tokens to score, and the caller's buffers for their scores. These lie in arrays, so they never gain members. */
typedef struct gradus_continuation {
  const int32_t* ids; /**< The tokens. */
  size_t length;      /**< Their number. */
  float* logprobs;    /**< Room for `length`: of each token, given the prompt and the tokens before it. */
  /** Room for `length` times the parameter `top_logprobs`: a row for each token, best first. It may be null if that is
   * 0. Where the model allows no more tokens, a row is filled with the id -1 and minus infinity. */
  gradus_token_logprob* top_logprobs;
} gradus_continuation;

/** Scores each of `count` continuations after the prompt, which is read once. A failure writes to no buffer. It runs
 * on the calling thread, outside the queue and `max_cache_bytes`. Once begun, it goes on through a shutdown.
 * \retval GRADUS_INVALID_ARGUMENT if the prompt or a continuation is empty, or an id is outside the vocabulary.
 * \retval GRADUS_LIMIT_EXCEEDED if a text is past the model's positions, or `top_logprobs` is above 256.
 * \retval GRADUS_CANCELLED if the backend was shut down before the call. */
gradus_status gradus_score(const gradus_backend* backend, const int32_t* prompt, size_t prompt_length,
                           const gradus_score_params* params, const gradus_continuation* continuations, size_t count);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*) */

#endif
