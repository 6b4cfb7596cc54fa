// The options for waveforms and recordings, which all subcommands with an FPGA share.
#pragma once

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/variables_map.hpp>

#include "sim/config/instruments.h"

namespace nicasim::cli {

// A replay has one trigger more than a run, and no --record.
enum class Activity { kRun, kReplay };

void add_instrument_options(boost::program_options::options_description& options,
                            Activity activity = Activity::kRun);

// Throws std::invalid_argument.
replay::InstrumentOptions read_instrument_options(
    const boost::program_options::variables_map& values, Activity activity = Activity::kRun);

}  // namespace nicasim::cli
