#pragma once

#include <string>

namespace rtloop {

/// Makes a node the one owner of a hardware output in the whole IOC, for as long as the claim lives.
class Claim {
public:
    /// `output` must not depend on how the user named it, as in "line 17 of gpiochip0". Throws if it is taken.
    Claim(std::string output, const std::string& owner);
    ~Claim();
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;

private:
    std::string output_;
};

} // namespace rtloop
