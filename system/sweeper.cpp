#include "system/sweeper.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <set>

#include "system/descriptor.h"
#include "system/process/child_supervisor.h"

namespace gpustack {
namespace {

/// Each message is `+` or `-`, then a path.
std::set<std::string> folders_left_at_end(int socket) {
  std::set<std::string> folders;
  std::array<char, PATH_MAX + 1> message{};
  for (ssize_t size = 0; (size = ::recv(socket, message.data(), message.size(), 0)) > 0;) {
    const std::string folder(message.data() + 1, static_cast<std::size_t>(size - 1));
    if (message[0] == '+') {
      folders.insert(folder);
    } else {
      folders.erase(folder);
    }
  }
  return folders;
}

[[noreturn]] void become_sweeper(int socket) noexcept {
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::setsid();
  ::dup2(socket, STDIN_FILENO);
  close_all_but_stdin();
  const std::set<std::string> folders = folders_left_at_end(STDIN_FILENO);
  // Our children are being killed at this same moment, and may still write there.
  for (int pass = 0; pass < 3 && !folders.empty(); ++pass) {
    if (pass > 0) ::usleep(200'000);
    std::error_code ignored;
    for (const std::string& folder : folders) std::filesystem::remove_all(folder, ignored);
  }
  ::_exit(0);
}

class Sweeper {
 public:
  Sweeper() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
    socket_ = Descriptor(ends[0]);
    const Descriptor theirs(ends[1]);
    process_ = ::fork();
    if (process_ == 0) become_sweeper(theirs.number());
  }
  Sweeper(const Sweeper&) = delete;
  Sweeper& operator=(const Sweeper&) = delete;

  ~Sweeper() {
    if (process_ <= 0) return;
    ::shutdown(socket_.number(), SHUT_WR);
    ::waitpid(process_, nullptr, 0);
  }

  void tell(const std::string& message) const {
    ::send(socket_.number(), message.data(), message.size(), MSG_NOSIGNAL);
  }

 private:
  Descriptor socket_;
  pid_t process_ = -1;
};

/// It stands for the life of this process, so there is one, started on first use.
const Sweeper& sweeper() {
  static const Sweeper only;
  return only;
}

}  // namespace

void sweep_after_death(const std::filesystem::path& folder) { sweeper().tell('+' + folder.string()); }

void cancel_sweep(const std::filesystem::path& folder) { sweeper().tell('-' + folder.string()); }

}  // namespace gpustack
