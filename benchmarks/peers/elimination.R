# TABLE, with the label first and then transformed features. The loop of rf-elimination, on ranger.
library(ranger)
set.seed(1)
table <- read.delim(commandArgs(TRUE)[1], check.names = FALSE)
x <- as.matrix(table[-1])
y <- factor(table[[1]])
forest <- function(columns, ...) ranger(x = x[, columns], y = y, num.threads = 2, write.forest = FALSE, ...)
first <- forest(colnames(x), num.trees = 10000, importance = "permutation")
ranked <- names(sort(-first$variable.importance))
sizes <- ncol(x)
errors <- first$prediction.error
while (min(sizes) > 2) {
  sizes <- c(sizes, min(round(min(sizes) * 0.8), min(sizes) - 1))
  errors <- c(errors, forest(ranked[1:min(sizes)], num.trees = 2000)$prediction.error)
}
least <- min(errors)
cat(ranked[1:min(sizes[errors <= least + sqrt(least * (1 - least) / nrow(x))])], sep = "\n")
