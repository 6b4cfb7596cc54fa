// The RTL against the examples of FIPS 180 and the test cases of RFC 4231.

#include <Vcoap_hashes.h>
#include <gtest/gtest.h>

#include <optional>
#include <stdexcept>
#include <string>

namespace {

std::string hex(const std::string& bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    for (const int shift : {4, 0}) text += "0123456789abcdef"[byte >> shift & 15];
  }
  return text;
}

class CoapHashes : public testing::Test {
 protected:
  CoapHashes() {
    rtl_.rst_i = 1;
    tick();
    rtl_.rst_i = 0;
  }

  std::string sha256(const std::string& message) { return run(std::nullopt, message); }

  // The ikernel takes at most a block of key. Hashing a longer one is the host's job.
  std::string hmac(const std::string& key, const std::string& message) {
    return run(key.size() > 64 ? sha256(key) : key, message);
  }

 private:
  std::string run(std::optional<std::string> key, const std::string& message) {
    rtl_.keyed_i = key.has_value();
    if (key) {
      key->resize(64);
      for (int i = 0; i < 64; ++i) {
        auto& word = rtl_.key_i[15 - i / 4];
        word = word << 8 | static_cast<unsigned char>((*key)[i]);
      }
    }
    rtl_.start_i = 1;
    tick();
    rtl_.start_i = 0;

    rtl_.valid_i = 1;
    for (std::size_t at = 0; at <= message.size(); ++at) {
      rtl_.byte_i = message[at];
      rtl_.end_i = at == message.size();
      await(rtl_.ready_o);
      tick();
    }
    rtl_.valid_i = 0;
    await(rtl_.done_o);

    std::string result;
    for (int i = 31; i >= 0; --i) result += static_cast<char>(rtl_.result_o[i / 4] >> 8 * (i % 4));
    return result;
  }

  void await(const CData& signal) {
    for (int cycles = 0; cycles < 1000; ++cycles) {
      if (signal != 0) return;
      tick();
    }
    throw std::runtime_error("the hash hangs");
  }

  void tick() {
    for (const int level : {0, 1}) {
      rtl_.clk_i = level;
      rtl_.eval();
    }
  }

  VerilatedContext context_;
  Vcoap_hashes rtl_{&context_};
};

TEST_F(CoapHashes, Sha256MatchesFips180) {
  EXPECT_EQ(hex(sha256("")), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_EQ(hex(sha256("abc")), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(hex(sha256("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq")),
            "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
  EXPECT_EQ(hex(sha256(std::string(1'000'000, 'a'))),
            "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0");
}

TEST_F(CoapHashes, HmacMatchesRfc4231) {
  using std::string;
  string counting;
  for (char byte = 1; byte <= 25; ++byte) counting += byte;
  const string long_key(131, '\xaa');

  EXPECT_EQ(hex(hmac(string(20, '\x0b'), "Hi There")),
            "b0344c61d8db38535ca8afceaf0bf12b881dc200c9833da726e9376c2e32cff7");
  EXPECT_EQ(hex(hmac("Jefe", "what do ya want for nothing?")),
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
  EXPECT_EQ(hex(hmac(string(20, '\xaa'), string(50, '\xdd'))),
            "773ea91e36800e46854db8ebd09181a72959098b3ef8c122d9635514ced565fe");
  EXPECT_EQ(hex(hmac(counting, string(50, '\xcd'))),
            "82558a389a443c0ea4cc819899f2083a85f0faa3e578f8077a2e3ff46729665b");
  EXPECT_EQ(hex(hmac(string(20, '\x0c'), "Test With Truncation").substr(0, 16)),
            "a3b6167473100ee06e0c796c2955552b");
  EXPECT_EQ(hex(hmac(long_key, "Test Using Larger Than Block-Size Key - Hash Key First")),
            "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54");
  EXPECT_EQ(hex(hmac(long_key,
                     "This is a test using a larger than block-size key and a larger than "
                     "block-size data. The key needs to be hashed before being used by the HMAC "
                     "algorithm.")),
            "9b09ffa71b942fcb27635fbcd5b0e944bfdc63644f0713938a7f51535c3a35e2");
}

}  // namespace
