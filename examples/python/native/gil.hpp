#pragma once

// Releasing the GIL, in a way that lets a daemon thread be inside the library when the interpreter exits.

#include <nanobind/nanobind.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace native {

/// An interpreter that is exiting ends a thread which asks for the GIL by unwinding it, and in a destructor that aborts
/// the process. So the thread stays here instead, as it does by itself from Python 3.14 on.
class gil_released {
 public:
  gil_released() = default;
  gil_released(const gil_released&) = delete;
  gil_released& operator=(const gil_released&) = delete;
  ~gil_released() {
    try {
      PyEval_RestoreThread(thread_);
    } catch (...) {
      while (true) ::pause();
    }
  }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

/// The same, for work that never calls Python. The process destroys its static objects only once all such has ended.
class library_call {
 public:
  library_call() { ++count(); }
  library_call(const library_call&) = delete;
  library_call& operator=(const library_call&) = delete;
  ~library_call() { --count(); }

  static void await_all_at_exit() {
    ::pthread_atfork(nullptr, nullptr, [] { count() = 0; });
    Py_AtExit([] {
      while (count() > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
  }

 private:
  static std::atomic<int>& count() {
    static std::atomic<int> under_way = 0;
    return under_way;
  }

  gil_released released_;
};

}  // namespace native
