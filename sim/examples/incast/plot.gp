# Draws incast.png from the plot.dat of each run below the working directory.
runs = "pfc dcqcn neither"
array titles[3] = ["PFC", "DCQCN", "Neither"]
array colours[3] = ["#1f6fd0", "#0e857a", "#cf3030"]
data(run) = word(runs, run) . "/plot.dat"

array captions[3]
end_ms = 0
most_mb = 0
do for [run = 1:3] {
  array totals[5]
  do for [field = 1:5] {
    stats data(run) index 0 using (totals[field] = column(field)) nooutput
  }
  end_ms = totals[1] > end_ms ? totals[1] : end_ms
  captions[run] = sprintf("{/:Bold*1.3 %s}\n%d drops, %d pauses, %d CNPs\nJain's index %.3f", \
                          titles[run], int(totals[3]), int(totals[4]), int(totals[5]), totals[2])
  stats data(run) index 2 using 2 nooutput
  most_mb = STATS_max > most_mb ? STATS_max : most_mb
}

set terminal pngcairo size 1200, 780 font "sans,10"
set output "incast.png"
set multiplot layout 3, 3 columnsfirst margins 0.065, 0.985, 0.07, 0.89 spacing 0.04, 0.05
set border 3 linecolor "#5d6878"
set tics nomirror
set grid linetype 1 linecolor "#e1e5eb"
set xrange [0:end_ms * 1.03]
unset key

do for [run = 1:3] {
  label(text) = run == 1 ? text : ""

  set title captions[run]
  set xlabel ""
  set ylabel label("Queue to h0 (MB)")
  set yrange [0:most_mb * 1.05]
  plot data(run) index 2 with fillsteps fillstyle solid 0.3 noborder linecolor rgb colours[run], \
       "" index 2 with steps linecolor rgb colours[run]

  unset title
  set ylabel label("Each sender's link (Gb/s)")
  set yrange [0:*]
  plot data(run) index 3:18 with lines linecolor rgb colours[run]

  set xlabel "Simulated time (ms)"
  set ylabel label("Flows, until they finish")
  set yrange [0.3:16.7]
  plot data(run) index 1 using (0):($0 + 1):1:(0) with vectors nohead linewidth 6 \
       linecolor rgb colours[run]
}
