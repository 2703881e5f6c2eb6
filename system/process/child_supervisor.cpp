#include "system/process/child_supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <csignal>
#include <optional>

namespace gpustack {
namespace {

[[noreturn]] void report_and_exit(int lifeline, ChildReport report) {
  ::send(lifeline, &report, sizeof report, MSG_NOSIGNAL);
  ::_exit(0);
}

[[noreturn]] void become_child(const Launch& launch, int lifeline) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  sigset_t none;
  ::sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::signal(SIGPIPE, SIG_DFL);
  for (int stream = 0; stream < 3; ++stream) {
    const int source = launch.streams[static_cast<std::size_t>(stream)];
    if (source >= 0) ::dup2(source, stream);
  }
  if (*launch.directory == '\0' || ::chdir(launch.directory) == 0) {
    ::execve(launch.program, launch.arguments, launch.variables);
  }
  report_and_exit(lifeline, {.start_error = errno});
}

/// False when there were none, or when the kernel does not list them.
bool signal_children(int signal) {
  std::array<char, 4096> list{};
  const int file = ::open("/proc/thread-self/children", O_RDONLY);
  if (file < 0) return false;
  const ssize_t size = ::read(file, list.data(), list.size());
  ::close(file);
  if (size <= 0) return false;
  const char* const end = list.data() + size;
  bool killed = false;
  for (const char* at = list.data(); at < end; ++at) {
    pid_t child = 0;
    at = std::from_chars(at, end, child).ptr;
    // A number that reaches the end of the buffer may be cut short.
    if (at < end && child > 0 && ::kill(child, signal) == 0) killed = true;
  }
  return killed;
}

/// A terminal, and some of Slurm's settings, signal every process of a job. We then have the signal too, and
/// the child must not get it twice.
bool came_to_all(int signal) {
  sigset_t wanted;
  ::sigemptyset(&wanted);
  ::sigaddset(&wanted, signal);
  const timespec patience{.tv_nsec = 100'000'000};
  return ::sigtimedwait(&wanted, nullptr, &patience) == signal;
}

bool is_pending(int signal) {
  sigset_t pending;
  return ::sigpending(&pending) == 0 && ::sigismember(&pending, signal) == 1;
}

/// Forgets a signal that came to us alone, as to a script's $PPID: it must not pass for the copy of a later
/// one. `suspects` are those that were pending the last time.
void forget_stray_signals(sigset_t& suspects) {
  const timespec at_once{};
  ::sigdelset(&suspects, SIGCHLD);
  while (::sigtimedwait(&suspects, nullptr, &at_once) > 0) continue;
  ::sigpending(&suspects);
}

int wait_for_child(pid_t child, int lifeline) {
  sigset_t ended;
  ::sigemptyset(&ended);
  ::sigaddset(&ended, SIGCHLD);
  const int signals = ::signalfd(-1, &ended, SFD_NONBLOCK);
  std::array<pollfd, 2> watched = {{{lifeline, POLLIN, 0}, {signals, POLLIN, 0}}};
  std::optional<int> outcome;
  char last_signal = 0;
  bool passed_it_on = false;
  sigset_t strays;
  ::sigemptyset(&strays);
  for (int status = 0;;) {
    signalfd_siginfo drained{};
    while (::read(signals, &drained, sizeof drained) > 0) continue;
    pid_t reaped = 0;
    while ((reaped = ::waitpid(-1, &status, WNOHANG)) > 0) {
      if (reaped != child || outcome) continue;
      outcome = status;
      // A shell dies of the signal at once, while the program that it started may still be saving its work.
      // After a key's signal the shell has waited for that itself.
      const int cause = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
      if (cause == 0 || cause == SIGINT || cause == SIGQUIT || (cause != last_signal && !is_pending(cause)))
        return status;
      if (cause == last_signal && passed_it_on) signal_children(cause);
    }
    if (reaped < 0 && outcome) return *outcome;
    if (::poll(watched.data(), watched.size(), 1000) == 0) forget_stray_signals(strays);
    if (watched[0].revents == 0) continue;
    if (::recv(lifeline, &last_signal, 1, 0) <= 0) break;
    passed_it_on = !came_to_all(last_signal);
    if (passed_it_on) outcome ? signal_children(last_signal) : ::kill(child, last_signal);
  }
  if (outcome) return *outcome;
  int status = 0;
  ::kill(child, SIGKILL);
  ::waitpid(child, &status, 0);
  return status;
}

std::int64_t cpu_time_of_children() {
  rusage usage{};
  ::getrusage(RUSAGE_CHILDREN, &usage);
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1'000'000 + usage.ru_utime.tv_usec +
         usage.ru_stime.tv_usec;
}

/// This process never calls exec, and would otherwise hold open gpustack's pipes and locks.
void close_all_but_stdin() {
  constexpr long close_range_call = 436;
  if (::syscall(close_range_call, 1U, ~0U, 0U) == 0) return;
  for (int number = 1; number < 1024; ++number) ::close(number);
}

}  // namespace

void supervise_child(const Launch& launch, int lifeline) {
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::signal(SIGCHLD, SIG_DFL);
  // Orphaned descendants become our children, so that killing children until none is left reaches them all.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  // Under gpustack's name, we would take `pkill gpustack` for a signal that the child has had too.
  ::prctl(PR_SET_NAME, "supervisor");

  const pid_t child = ::fork();
  if (child < 0) report_and_exit(lifeline, {.start_error = errno});
  if (child == 0) become_child(launch, lifeline);

  ::dup2(lifeline, STDIN_FILENO);
  close_all_but_stdin();
  const int status = wait_for_child(child, STDIN_FILENO);
  while (signal_children(SIGKILL)) ::wait(nullptr);
  report_and_exit(STDIN_FILENO, {.status = status, .cpu_microseconds = cpu_time_of_children()});
}

}  // namespace gpustack
