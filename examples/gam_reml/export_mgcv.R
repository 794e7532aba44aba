# Writes an mgcv model to a folder that gam_reml reads. Source this file, then call export_mgcv.

write_matrix_market <- function(values, path) {
  values <- as.matrix(values)
  at <- which(values != 0 | is.na(values), arr.ind = TRUE)
  writeLines(c("%%MatrixMarket matrix coordinate real general",
               sprintf("%d %d %d", nrow(values), ncol(values), nrow(at)),
               sprintf("%d %d %.17g", at[, 1], at[, 2], values[at])), path)
}

# One p x p matrix for each smoothing parameter. Penalties that share one, through `id`, are added up.
whole_penalties <- function(setup) {
  p <- ncol(setup$X)
  penalties <- Map(function(block, first) {
    whole <- matrix(0, p, p)
    at <- first - 1 + seq_len(nrow(block))
    whole[at, at] <- (block + t(block)) / 2
    whole
  }, setup$S, setup$off)
  links <- setup$L
  if (is.null(links)) return(penalties)
  if (!all(links %in% 0:1) || any(rowSums(links) != 1)) {
    warning("fixed or combined smoothing parameters are exported as free ones; gam_reml's --sp fixes them all")
    return(penalties)
  }
  lapply(seq_len(ncol(links)), function(k) Reduce(`+`, Map(`*`, penalties, links[, k] * exp(setup$lsp0))))
}

# `model` is the result of gam(), fitted or with fit = FALSE. The folder must be new or empty. Returns the command that
# fits it.
export_mgcv <- function(model, folder) {
  setup <- model
  if (inherits(model, "gam")) setup <- eval(update(model, fit = FALSE, evaluate = FALSE), parent.frame())
  family <- setup$family
  links <- c(gaussian = "identity", binomial = "logit", poisson = "log")
  if (!identical(unname(links[family$family]), family$link)) {
    stop("gam_reml fits gaussian (identity), binomial (logit) and poisson (log), not ",
         family$family, " (", family$link, ")")
  }
  if (!is.matrix(setup$X) || !is.null(setup$H)) stop("export a model made by gam(), without H or min.sp")
  if (length(list.files(folder)) > 0) stop(folder, " is not empty")

  # The family turns factors, and counts of successes and failures, into a response and weights.
  data <- list2env(list(y = setup$y, weights = setup$w, nobs = nrow(setup$X), family = family,
                        etastart = NULL, mustart = NULL, start = NULL))
  eval(family$initialize, data)

  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  put <- function(values, name) write_matrix_market(values, file.path(folder, paste0(name, ".mtx")))
  put(setup$X, "X")
  put(as.numeric(data$y), "y")
  if (any(data$weights != 1)) put(data$weights, "weights")
  if (any(setup$offset != 0)) put(setup$offset, "offset")
  penalties <- whole_penalties(setup)
  for (k in seq_along(penalties)) put(penalties[[k]], paste0("S", k))
  writeLines(vapply(setup$smooth, function(s) sprintf("%d %d %s", s$first.para, s$last.para, s$label), ""),
             file.path(folder, "terms.txt"))
  paste("gam_reml", shQuote(folder), "--family", family$family)
}
