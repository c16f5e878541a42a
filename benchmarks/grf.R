# Times grf on a table of doubles that benchmarks/grf.py wrote, and writes its effects beside it.
suppressMessages(library(grf))
arguments <- commandArgs(trailingOnly = TRUE)
path <- arguments[1]
task <- arguments[2]
rows <- as.integer(arguments[3])
columns <- as.integer(arguments[4])
trees <- as.integer(arguments[5])
threads <- as.integer(arguments[6])

table <- matrix(readBin(path, "double", rows * (columns + 2)), rows)
x <- table[, seq_len(columns)]
w <- table[, columns + 1]
y <- table[, columns + 2]
seconds <- function(work) system.time(work)[["elapsed"]]
report <- function(name, value) cat(name, value, "\n")

if (task == "level") {
  report("seconds", seconds(predict(
    regression_forest(x, y, num.trees = trees, ci.group.size = 1, num.threads = threads, seed = 1)
  )))
} else {
  report("seconds", seconds({
    forest <- causal_forest(
      x, y, w, Y.hat = rep(0, rows), W.hat = mean(w), num.trees = trees, min.node.size = 5,
      num.threads = threads, compute.oob.predictions = FALSE, seed = 1
    )
    effects <- predict(forest, estimate.variance = TRUE, num.threads = threads)
  }))
  writeBin(effects$predictions, path)
  if (task == "serve") {
    report("bytes", as.numeric(object.size(forest)))
    report("predict", seconds(predict(forest, x, estimate.variance = TRUE, num.threads = threads)))
  }
}
