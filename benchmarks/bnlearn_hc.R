# Usage: Rscript bnlearn_hc.R ROWS.csv ORDERS.txt
# Prints the seconds and the BIC of bnlearn's hill climbing for each order of the columns.
suppressMessages(library(bnlearn))
files <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(files[1], colClasses = "factor", check.names = FALSE, na.strings = "")
invisible(hc(rows[, 1:5]))
for (order in strsplit(readLines(files[2]), ",")) {
  shuffled <- rows[, order]
  seconds <- system.time(found <- hc(shuffled, score = "bic"))[["elapsed"]]
  cat(sprintf("%.4f %.4f\n", seconds, score(found, shuffled, type = "bic")))
}
