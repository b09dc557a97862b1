# TABLE, with the label first and then transformed features. Prints the confirmed features.
library(Boruta)
set.seed(1)
table <- read.delim(commandArgs(TRUE)[1], check.names = FALSE)
found <- Boruta(table[-1], factor(table[[1]]), maxRuns = 101, num.trees = 500, num.threads = 2)
cat(getSelectedAttributes(found), sep = "\n")
