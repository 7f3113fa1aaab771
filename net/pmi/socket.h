// A stream socket that knows when its number has stopped being its own, because the program closed
// it. It then throws, and so never touches whatever has taken that number since.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace nabe::net::pmi {

class Socket {
 public:
  // Takes the descriptor over.
  explicit Socket(int descriptor);
  Socket(Socket&& other) noexcept;
  ~Socket();

  int descriptor() const { return descriptor_; }
  void send(std::string_view bytes) const;
  // Appends what has arrived, without waiting. Returns false once the other end has closed.
  bool receive(std::string& bytes) const;
  // Whether there is something to receive. A negative time means no limit.
  bool await(int milliseconds) const;

 private:
  void require_intact() const;

  int descriptor_;
  ino_t inode_;
};

}  // namespace nabe::net::pmi
