#include <pcap/pcap.h>

#include <array>

#include "sim/observe/trace/record_source.h"

namespace nicasim::trace {
namespace {

class PcapSource final : public RecordSource {
 public:
  explicit PcapSource(InputFile file) {
    std::array<char, PCAP_ERRBUF_SIZE> error{};
    pcap_.reset(::pcap_fopen_offline_with_tstamp_precision(file.get(), PCAP_TSTAMP_PRECISION_NANO,
                                                           error.data()));
    if (!pcap_) throw BadFormat(error.data());
    file_ = file.release();

    // libpcap gives raw IP a number of its own, which differs from the one in files.
    const int type = ::pcap_datalink(pcap_.get());
    link_type_ = type == DLT_RAW ? LinkType::kRawIp : static_cast<LinkType>(type);
    const auto extension = static_cast<unsigned>(::pcap_datalink_ext(pcap_.get()));
    if (LT_FCS_LENGTH_PRESENT(extension)) fcs_bytes_ = 2 * LT_FCS_LENGTH(extension);
  }

  std::optional<Record> next() override {
    pcap_pkthdr* header = nullptr;
    const std::uint8_t* bytes = nullptr;
    const int status = ::pcap_next_ex(pcap_.get(), &header, &bytes);
    if (status == PCAP_ERROR_BREAK) return std::nullopt;
    if (status != 1) {
      if (std::feof(file_) != 0) throw CutShort();
      throw BadFormat(::pcap_geterr(pcap_.get()));
    }
    // The file's seconds are unsigned, but libpcap turns those after 2038 negative.
    const std::chrono::seconds seconds(static_cast<std::uint32_t>(header->ts.tv_sec));
    return Record{.timestamp = seconds + std::chrono::nanoseconds(header->ts.tv_usec),
                  .link_type = link_type_,
                  .bytes = {bytes, header->caplen},
                  .original_length = header->len,
                  .fcs_bytes = fcs_bytes_};
  }

 private:
  std::unique_ptr<pcap_t, void (*)(pcap_t*)> pcap_{nullptr, ::pcap_close};
  std::FILE* file_ = nullptr;  // owned by pcap_
  LinkType link_type_{};
  std::size_t fcs_bytes_ = 0;
};

}  // namespace

std::unique_ptr<RecordSource> open_pcap(InputFile file) {
  return std::make_unique<PcapSource>(std::move(file));
}

}  // namespace nicasim::trace
