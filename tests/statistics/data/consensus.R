# Simulates three loose clusters, and stores what ConsensusClusterPlus makes of them, with its resamples.
# Run it in this folder: Rscript consensus.R
# Made with R 4.2.2 and ConsensusClusterPlus 1.62.0.
library(ConsensusClusterPlus)
set.seed(3)
truth <- rep(1:3, c(16, 14, 10))
x <- round(matrix(rnorm(3 * 30, sd = 0.7), 3)[truth, ] + rnorm(40 * 30), 2)
write.table(x, "consensus_values.tsv", sep = "\t", row.names = FALSE, col.names = FALSE)

run <- function(...) ConsensusClusterPlus(t(x), maxK = 4, seed = 11, title = tempdir(), plot = "pdf", ...)
fits <- list(hierarchical = run(reps = 50), kmeans = run(reps = 1000, clusterAlg = "km", distance = "euclidean"))
# Hierarchical clustering draws nothing but its resamples, so the same seed gives them again.
set.seed(11)
drawn <- t(replicate(50, 1:40 %in% sample(40, 32))) * 1
write.table(drawn, "consensus_resamples.tsv", sep = "\t", row.names = FALSE, col.names = FALSE)

rows <- NULL
for (algorithm in names(fits)) for (k in 2:4) {
  fit <- fits[[algorithm]][[k]]
  pairs <- fit$consensusMatrix[lower.tri(fit$consensusMatrix)]
  rows <- rbind(rows, data.frame(
    algorithm = algorithm, k = k, pac = ecdf(pairs)(0.9) - ecdf(pairs)(0.1),
    labels = paste(fit$consensusClass, collapse = " "), pairs = paste(round(pairs, 4), collapse = " ")
  ))
}
write.table(rows, "consensus_expected.tsv", sep = "\t", row.names = FALSE, quote = FALSE)
