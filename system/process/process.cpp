#include "system/process/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "base/text.h"
#include "system/descriptor.h"
#include "system/files.h"
#include "system/process/child_supervisor.h"

namespace gpustack {
namespace {

std::optional<fs::path> search_path(const std::string& name, const std::optional<std::string>& path) {
  const std::string folders = path.value_or("/usr/local/bin:/usr/bin:/bin");
  for (const std::string_view folder : split(folders, ':')) {
    const fs::path candidate = fs::path(folder) / name;
    std::error_code absent;
    if (::access(candidate.c_str(), X_OK) == 0 && fs::is_regular_file(candidate, absent)) {
      return fs::absolute(candidate);
    }
  }
  return std::nullopt;
}

std::string program_of(const Process& process) {
  const std::string& name = process.arguments.at(0);
  if (contains(name, '/')) return name;
  const auto changed = process.variables.find("PATH");
  const auto found =
      search_path(name, changed == process.variables.end() ? environment_variable("PATH") : changed->second);
  if (!found) throw Error(fmt::format("cannot run {}: it is not on PATH", name));
  return found->string();
}

std::vector<std::string> variables_of(const Process& process) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!process.variables.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : process.variables) {
    if (value) entries.push_back(name + '=' + *value);
  }
  return entries;
}

std::vector<char*> null_terminated(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

struct PipeEnds {
  Descriptor ours;
  Descriptor theirs;
};

PipeEnds output_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw file_error("open", "a pipe");
  ::fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

PipeEnds lifeline_socket() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw file_error("open", "a socket");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

/// While it lives, the signals that are meant for a job can be read from it, and do nothing else.
class JobSignals {
 public:
  JobSignals() {
    sigset_t caught;
    ::sigemptyset(&caught);
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGURG})
      ::sigaddset(&caught, signal);
    ::pthread_sigmask(SIG_BLOCK, &caught, &before_);
    queue_ = Descriptor(::signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC));
  }
  JobSignals(const JobSignals&) = delete;
  JobSignals& operator=(const JobSignals&) = delete;

  ~JobSignals() {
    while (next()) continue;
    ::pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

  int number() const { return queue_.number(); }

  std::optional<char> next() {
    signalfd_siginfo signal{};
    if (::read(queue_.number(), &signal, sizeof signal) <= 0) return std::nullopt;
    return static_cast<char>(signal.ssi_signo);
  }

 private:
  sigset_t before_{};
  Descriptor queue_;
};

class RunningChild {
 public:
  explicit RunningChild(const Process& process) : process_(process) {
    const std::string program = program_of(process);
    const std::vector<std::string> variables = variables_of(process);
    const std::vector<char*> argument_pointers = null_terminated(process.arguments);
    const std::vector<char*> variable_pointers = null_terminated(variables);
    // Unlike a pipe, a file can neither fill up nor break.
    const Descriptor input = process.shares_terminal ? Descriptor() : Descriptor::in_memory(process.input);
    PipeEnds output = process.shares_terminal ? PipeEnds() : output_pipe();
    // One pipe for both keeps their lines in order.
    PipeEnds errors = process.shares_terminal || process.on_output ? PipeEnds() : output_pipe();
    PipeEnds lifeline = lifeline_socket();
    if (process.shares_terminal) std::fflush(nullptr);
    if (process.passes_signals) signals_.emplace();

    supervisor_ = ::fork();
    if (supervisor_ < 0) throw file_error("run", program);
    if (supervisor_ == 0) {
      const Descriptor& error_end = errors.theirs ? errors.theirs : output.theirs;
      supervise_child({program.c_str(),
                       argument_pointers.data(),
                       variable_pointers.data(),
                       process.directory.c_str(),
                       {input.number(), output.theirs.number(), error_end.number()}},
                      lifeline.theirs.number());
    }
    output_ = std::move(output.ours);
    errors_ = std::move(errors.ours);
    lifeline_ = std::move(lifeline.ours);
  }

  ~RunningChild() {
    ::shutdown(lifeline_.number(), SHUT_WR);
    // A child that hangs inside a driver cannot even be killed, and must not take us with it.
    ::waitpid(supervisor_, nullptr, result_.timed_out && !reported_ ? WNOHANG : 0);
  }

  ProcessResult finish() {
    const std::stop_callback on_stop(process_.stop, [this] { ::shutdown(lifeline_.number(), SHUT_WR); });
    if (!collect_output(process_.time_limit)) {
      result_.timed_out = true;
      ::shutdown(lifeline_.number(), SHUT_WR);
      collect_output(std::chrono::seconds(2));
    }
    ChildReport report = {.status = SIGKILL};
    if (reported_) ::recv(lifeline_.number(), &report, sizeof report, MSG_WAITALL);
    if (report.start_error != 0) {
      errno = report.start_error;
      const std::string place = process_.directory.empty() ? "" : " in " + process_.directory.string();
      throw file_error("run", process_.arguments[0] + place);
    }
    result_.signal = WIFSIGNALED(report.status) ? WTERMSIG(report.status) : 0;
    result_.status = result_.signal != 0 ? 128 + result_.signal : WEXITSTATUS(report.status);
    result_.cpu_time = std::chrono::microseconds(report.cpu_microseconds);
    return result_;
  }

 private:
  /// False when the limit passed before the supervisor reported.
  bool collect_output(std::optional<std::chrono::milliseconds> limit) {
    const auto start = std::chrono::steady_clock::now();
    while (!reported_) {
      int timeout = -1;
      if (limit) {
        const auto left = *limit - (std::chrono::steady_clock::now() - start);
        timeout = static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count());
        if (timeout <= 0) return false;
      }
      std::array<pollfd, 4> watched = {{{lifeline_.number(), POLLIN, 0},
                                        {output_.number(), POLLIN, 0},
                                        {errors_.number(), POLLIN, 0},
                                        {signals_ ? signals_->number() : -1, POLLIN, 0}}};
      ::poll(watched.data(), watched.size(), timeout);
      reported_ = watched[0].revents != 0;
      if (const auto signal = signals_ ? signals_->next() : std::nullopt)
        ::send(lifeline_.number(), &*signal, 1, MSG_NOSIGNAL);
      read_pipe(output_, result_.output);
      read_pipe(errors_, result_.errors);
    }
    return true;
  }

  void read_pipe(Descriptor& pipe, std::string& captured) {
    std::array<char, 65536> buffer;
    while (pipe) {
      const ssize_t count = ::read(pipe.number(), buffer.data(), buffer.size());
      if (count == 0) pipe = Descriptor();
      if (count <= 0) return;
      const std::string_view piece(buffer.data(), static_cast<std::size_t>(count));
      if (process_.on_output) {
        process_.on_output(piece);
      } else {
        captured += piece;
      }
      // A child that never pauses must not keep us from the clock.
      if (!reported_) return;
    }
  }

  const Process& process_;
  std::optional<JobSignals> signals_;
  pid_t supervisor_ = -1;
  Descriptor lifeline_;
  Descriptor output_;
  Descriptor errors_;
  bool reported_ = false;
  ProcessResult result_;
};

}  // namespace

void prepend_search_path(VariableChanges& changes, const std::string& name, const std::string& first) {
  const auto rest = changes.contains(name) ? changes[name] : environment_variable(name);
  changes[name] = first + (rest ? ":" + *rest : "");
}

std::string ProcessResult::complaint() const {
  if (signal == 0) return std::string(trim(errors));
  return std::string(trim(fmt::format("{}\nit was killed by signal {}{}", trim(errors), signal,
                                      signal == SIGKILL ? ", as when memory runs out" : "")));
}

ProcessResult run_process(const Process& process) {
  if (!process.file_flag) return RunningChild(process).finish();
  const Descriptor file = Descriptor::in_memory(process.file_flag->second);
  Process with_flag = process;
  with_flag.arguments.insert(with_flag.arguments.begin() + 1,
                             fmt::format("{}{}/{}", process.file_flag->first,
                                         fs::canonical("/proc/self/fd").string(), file.number()));
  return RunningChild(with_flag).finish();
}

void replace_process(const Process& process) {
  const std::string program = program_of(process);
  const std::vector<std::string> variables = variables_of(process);
  if (!process.directory.empty() && ::chdir(process.directory.c_str()) != 0) {
    throw file_error("enter", process.directory);
  }
  std::fflush(nullptr);
  ::signal(SIGPIPE, SIG_DFL);
  ::execve(program.c_str(), null_terminated(process.arguments).data(), null_terminated(variables).data());
  throw file_error("run", program);
}

ProcessResult run_or_throw(const Process& process, std::string_view failure) {
  ProcessResult result = run_process(process);
  if (result.status != 0) throw Error(fmt::format("{}:\n{}", failure, result.complaint()));
  return result;
}

std::optional<fs::path> find_program(const std::string& name) {
  return search_path(name, contains(name, '/') ? "." : environment_variable("PATH"));
}

}  // namespace gpustack
