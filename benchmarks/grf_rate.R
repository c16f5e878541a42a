# For each CSV named: rank with a forest from one half, and print the other half's AUTOC over its se.
library(grf)
set.seed(1)
for (path in commandArgs(trailingOnly = TRUE)) {
  data <- read.csv(path)
  x <- as.matrix(data[startsWith(names(data), "x")])
  train <- sample(nrow(data), nrow(data) / 2)
  forest_of <- function(rows, trees) {
    causal_forest(x[rows, ], data$y[rows], data$w[rows], W.hat = 0.5, num.trees = trees,
                  ci.group.size = 1, compute.oob.predictions = FALSE, num.threads = 1)
  }
  priority <- predict(forest_of(train, 300), x[-train, ], num.threads = 1)$predictions
  rate <- rank_average_treatment_effect(forest_of(-train, 50), priority, R = 100)
  cat(rate$estimate / rate$std.err, "\n")
}
