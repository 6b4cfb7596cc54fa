# Turns a run's timeline.json and $stats into gnuplot's data sets, in this order: the totals, the
# flows, the queue to h0, and the link from each sender.

def data_set: (map(@tsv) | join("\n")) + "\n\n";

$stats[0] as $stats
| ($stats.traffic.completion_time_ps.most / 1e9) as $end_ms
| (.interval_ps / 1e9) as $bin_ms
| ($end_ms / 100 / $bin_ms | ceil) as $bins_per_step
| ($bins_per_step * $bin_ms) as $step_ms

| ($stats.switches.s0 as $switch
   | [[$end_ms, $stats.traffic.fairness_ppm / 1e6, ([$switch.drops[]] | add), $switch.pauses_sent,
       $stats.hosts.h0.hca.cnps_sent]]),

  ([$stats.flows[].completion_time_ps / 1e9] | sort | map([.])),

  # A bin has the peak of its interval, and what was left. Intervals without a change have none.
  (.queues[] | select(.name == "s0 to h0 priority 0")
   | [.bins[] | [.[0] * $bin_ms, .[1] * 64 / 1e6], [(.[0] + 1) * $bin_ms, .[2] * 64 / 1e6]]),

  (.links[] | select(.name | test("^h[1-9][0-9]*\\.to_net$"))
   | reduce .bins[] as [$bin, $frames, $bytes] ([range($end_ms / $step_ms) | 0];
       .[$bin / $bins_per_step | floor] += $bytes)
   | to_entries | map([(.key + 0.5) * $step_ms, .value * 8 / $step_ms / 1e6]))

| data_set
