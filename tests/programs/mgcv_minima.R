# Counts the seeded models on which gam_reml and mgcv settle in different minima. The arguments are the seeds.
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
source(file.path(here, "mgcv_helpers.R"))

seeded_model <- function(seed) {
  set.seed(seed)
  kind <- c("wiggly", "weak", "collinear")[seed %% 3 + 1]
  n <- sample(c(60, 120, 250), 1)
  d <- data.frame(x = runif(n), z = runif(n), u = runif(n))
  if (kind == "collinear") d$z <- d$x + rnorm(n, 0, sample(c(0.02, 0.1), 1))
  eta <- switch(kind,
    wiggly = sin(sample(4:16, 1) * pi * d$x) * runif(1, 0.3, 1.5) + d$z,
    weak = 0.3 * sin(sample(2:8, 1) * pi * d$x) + 0.2 * d$z^2,
    collinear = sin(sample(2:6, 1) * pi * d$x) + cos(5 * d$z)
  )
  family <- sample(c("gaussian", "gaussian", "poisson", "binomial"), 1)
  d$y <- switch(family, gaussian = eta + rnorm(n, 0, if (kind == "weak") 1 else runif(1, 0.1, 0.7)),
                poisson = rpois(n, exp(eta)), binomial = rbinom(n, 1, plogis(eta)))
  basis <- sample(c("tp", "cr", "ps", "ds", "cs"), 1)
  terms <- c(sprintf("s(x, bs = '%s', k = %d)", basis, if (kind == "wiggly") 20 else 10),
             switch(sample(3, 1), sprintf("s(z, bs = '%s')", basis), c("s(z)", "s(u)"), "te(z, u, k = 4)"))
  list(kind = kind, arguments = list(reformulate(terms, "y"), family, d))
}

outcomes <- NULL
for (seed in unlist(lapply(parse(text = arguments[-1]), eval))) {
  case <- seeded_model(seed)
  setup <- do.call(gam, c(case$arguments, fit = FALSE))
  model <- suppressWarnings(gam(G = setup, method = "REML"))
  theirs <- unname(model$gcv.ubre)
  if (model$family$family == "binomial" && model$deviance < 1e-3) {
    cat("seed", seed, "is left out: mgcv separates the response, so its score has no minimum\n")
    next
  }
  ours <- tryCatch(gam_reml(setup)$reml_score, error = function(failure) {
    cat("seed", seed, conditionMessage(failure), "\n")
    Inf
  })
  if (ours > theirs + 0.01) cat("seed", seed, "scores", ours, "where mgcv scores", theirs, "\n")
  outcomes <- rbind(outcomes, data.frame(kind = case$kind, gap = ours - theirs))
}
print(table(outcomes$kind, cut(outcomes$gap, c(-Inf, -0.01, 0.01, Inf), c("ours lower", "the same", "mgcv's lower"))))
expect("no minimum is worse than mgcv's", outcomes$gap <= 0.01)
finish()
