# Writes an mgcv model to a folder that gam_reml reads. Source this file, then call export_mgcv.

write_matrix_market <- function(values, path) {
  values <- as.matrix(values)
  at <- which(values != 0 | is.na(values), arr.ind = TRUE)
  writeLines(c("%%MatrixMarket matrix coordinate real general",
               sprintf("%d %d %d", nrow(values), ncol(values), nrow(at)),
               sprintf("%d %d %.17g", at[, 1], at[, 2], values[at])), path)
}

# One p x p matrix for each penalty, and the lines of penalties.txt. In mgcv, log(lambda) = L log(sp) + lsp0.
exported_penalties <- function(setup) {
  count <- length(setup$S)
  links <- if (is.null(setup$L)) diag(count) else setup$L
  if (!all(links %in% 0:1) || any(rowSums(links) > 1)) {
    stop("gam_reml has no products or powers of smoothing parameters")
  }
  factors <- exp(if (is.null(setup$lsp0)) numeric(count) else setup$lsp0)
  lines <- sprintf("S%d rank %d", seq_len(count), as.integer(setup$rank[seq_len(count)]))
  matrices <- vector("list", count)
  for (k in seq_len(count)) {
    sharers <- which(links %*% links[k, ] == 1)
    if (length(sharers) == 0) lines <- c(lines, sprintf("S%d sp %.17g", k, factors[k]))
    if (any(sharers < k)) lines <- c(lines, sprintf("S%d shares S%d", k, sharers[1]))
    block <- setup$S[[k]] * if (length(sharers) == 0) 1 else factors[k]
    at <- setup$off[k] - 1 + seq_len(nrow(block))
    matrices[[k]] <- matrix(0, ncol(setup$X), ncol(setup$X))
    matrices[[k]][at, at] <- (block + t(block)) / 2
  }
  list(matrices = matrices, lines = lines)
}

# The lines of terms.txt: the parametric terms, and then the smooths.
exported_terms <- function(setup) {
  labels <- attr(setup$pterms, "term.labels")
  columns <- lapply(seq_along(labels), function(k) which(setup$assign == k))
  c(unlist(Map(function(at, label) if (length(at) > 0) sprintf("%d %d %s", min(at), max(at), label), columns, labels)),
    vapply(setup$smooth, function(s) sprintf("%d %d %s", s$first.para, s$last.para, s$label), ""))
}

parameter_flags <- function(name, family) {
  if (name == "tweedie") return(sprintf("--power %.15g", log2(family$variance(2))))
  if (name != "negative-binomial" || isTRUE(family$n.theta > 0)) return(NULL)
  sprintf("--theta %.15g", if (inherits(family, "extended.family")) family$getTheta(TRUE) else family$getTheta()[1])
}

family_flags <- function(family) {
  families <- c(gaussian = "gaussian", binomial = "binomial", poisson = "poisson", gamma = "gamma",
                "negative binomial" = "negative-binomial", inverse.gaussian = "inverse-gaussian",
                quasibinomial = "quasi-binomial", quasipoisson = "quasi-poisson", tweedie = "tweedie")
  links <- c(identity = "identity", log = "log", logit = "logit", probit = "probit", cloglog = "cloglog",
             inverse = "inverse", sqrt = "sqrt", "1/mu^2" = "inverse-square")
  name <- families[tolower(sub("\\(.*", "", family$family))]
  extended <- inherits(family, "extended.family")
  if (is.na(name) || is.na(links[family$link]) || (extended && name == "tweedie")) {
    stop("gam_reml does not fit the family ", family$family, " with the link ", family$link,
         if (identical(unname(name), "tweedie")) "; give its power, with Tweedie(p)")
  }
  usual <- c(gaussian = "identity", binomial = "logit", poisson = "log")
  flags <- c("--family", name, if (!identical(unname(usual[name]), family$link)) c("--link", links[family$link]))
  flags <- c(flags, parameter_flags(name, family))
  if (name %in% families[6:9]) {
    warning("gam_reml fits this family only as bam() would, so its fit will differ a little from gam()'s")
    flags <- c(flags, "--method fast-reml")
  }
  flags
}

# `argument(name)` is the value that the call gave, or NULL.
criterion_flags <- function(argument, family) {
  method <- argument("method")
  if (any(method %in% c("ML", "P-ML", "P-REML", "NCV", "QNCV"))) stop("gam_reml fits by REML, not by ", method)
  # Under REML, gam() holds the scale of these at 1, whatever it is given.
  has_scale <- !grepl("^(poisson|binomial|negative binomial)", tolower(family$family))
  c(if (isTRUE(argument("gamma") != 1)) sprintf("--gamma %.15g", argument("gamma")),
    if (has_scale && isTRUE(argument("scale") > 0)) sprintf("--scale %.15g", argument("scale")))
}

# A fitted model does not keep its model matrix, so that is made again from the data, which may have changed.
check_unchanged <- function(model, setup, data) {
  same <- function(a, b) length(a) == length(b) && isTRUE(all.equal(as.numeric(a), as.numeric(b), tolerance = 1e-10))
  columns <- intersect(names(model$model), names(setup$mf))
  penalties <- function(owner) unlist(lapply(owner$smooth, `[[`, "S"))
  unchanged <- c(same(data$y, model$y), same(data$weights, model$prior.weights), ncol(setup$X) == length(coef(model)),
                 isTRUE(all.equal(model$model[columns], setup$mf[columns], tolerance = 0, check.attributes = FALSE)),
                 same(penalties(setup), penalties(model)))
  if (!all(unchanged)) stop("the data have changed since the model was fitted")
}

# What gam(fit = FALSE) gives for the model.
setup_of <- function(model, caller) {
  if (inherits(model, c("bam", "bam.prefit"))) {
    stop("a bam() model holds no whole model matrix; export gam(..., fit = FALSE), ",
         "and add --method fast-reml and any --rho")
  }
  fitted <- inherits(model, "gam")
  if (fitted && !is.null(model$call$G)) stop("export the G from which this model was fitted")
  setup <- if (fitted) eval(update(model, fit = FALSE, evaluate = FALSE), caller) else model
  if (!is.matrix(setup$X) || !is.null(setup$H)) stop("export a model made by gam(), without H or min.sp")
  setup
}

# `model` is the result of gam(), fitted or with fit = FALSE. The folder must be new or empty. Returns the command that
# fits it.
export_mgcv <- function(model, folder) {
  caller <- parent.frame()
  setup <- setup_of(model, caller)
  fitted <- inherits(model, "gam")
  family <- setup$family
  flags <- c(family_flags(family), criterion_flags(function(name) eval(setup$cl[[name]], caller), family))
  penalties <- exported_penalties(setup)
  if (length(list.files(folder)) > 0) stop(folder, " is not empty")

  # The family turns factors, and counts of successes and failures, into a response and weights.
  data <- list2env(list(y = setup$y, weights = setup$w, nobs = nrow(setup$X), family = family,
                        etastart = NULL, mustart = NULL, start = NULL))
  if (grepl("^(quasi)?binomial", family$family)) eval(family$initialize, data)
  if (fitted) check_unchanged(model, setup, data)
  if (fitted && model$method != "REML") warning("the model was fitted by ", model$method, ", but gam_reml uses REML")

  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  put <- function(values, name) write_matrix_market(values, file.path(folder, paste0(name, ".mtx")))
  put(setup$X, "X")
  put(as.numeric(data$y), "y")
  if (any(data$weights != 1)) put(data$weights, "weights")
  if (any(setup$offset != 0)) put(setup$offset, "offset")
  if (!is.null(setup$P)) put(setup$P, "basis")
  for (k in seq_along(penalties$matrices)) put(penalties$matrices[[k]], paste0("S", k))
  writeLines(penalties$lines, file.path(folder, "penalties.txt"))
  writeLines(exported_terms(setup), file.path(folder, "terms.txt"))
  paste(c("gam_reml", shQuote(folder), flags), collapse = " ")
}
