# Usage: Rscript bnlearn_hc.R ROWS.csv ORDERS.txt ALONE
# Prints the seconds and the BIC of bnlearn's hill climbing for each order of the columns.
# The first ALONE orders have the machine to themselves. The others share it.
suppressMessages(library(bnlearn))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(arguments[1], colClasses = "factor", check.names = FALSE, na.strings = "")
invisible(hc(rows[, 1:5]))
climb <- function(order) {
  shuffled <- rows[, order]
  seconds <- system.time(found <- hc(shuffled, score = "bic"))[["elapsed"]]
  sprintf("%.4f %.4f", seconds, score(found, shuffled, type = "bic"))
}
orders <- strsplit(readLines(arguments[2]), ",")
alone <- seq_len(as.integer(arguments[3]))
lines <- lapply(orders[alone], climb)
others <- parallel::mclapply(orders[-alone], climb, mc.cores = 2)
writeLines(unlist(c(lines, others)))
