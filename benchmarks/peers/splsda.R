# TABLE, with the label first and then transformed features. Tunes over mirquant's grid and folds.
options(rgl.useNULL = TRUE)
suppressMessages(library(mixOmics))
set.seed(1)
table <- read.delim(commandArgs(TRUE)[1], check.names = FALSE)
x <- as.matrix(table[-1])
y <- factor(table[[1]])
grid <- c(1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 40, 50, 75, 100)
tuned <- tune.splsda(x, y, ncomp = 3, test.keepX = grid, folds = 5, nrepeat = 10, dist = "centroids.dist", progressBar = FALSE)
loadings <- splsda(x, y, ncomp = 3, keepX = tuned$choice.keepX)$loadings$X
cat(rownames(loadings)[rowSums(loadings != 0) > 0], sep = "\n")
