# From an R family to the library's.

# The library's codes.
distributions <- c(
  gaussian = 0, binomial = 1, poisson = 2, Gamma = 3, inverse.gaussian = 4, negative_binomial = 5, quasibinomial = 6,
  quasipoisson = 7, Tweedie = 8
)
links <- c(identity = 1, log = 2, logit = 3, probit = 4, cloglog = 5, inverse = 6, sqrt = 7, "1/mu^2" = 8)

quasi_variances <- c(
  constant = "gaussian", "mu(1-mu)" = "quasibinomial", mu = "quasipoisson", "mu^2" = "Gamma",
  "mu^3" = "inverse.gaussian"
)

as_family <- function(family) {
  if (is.character(family) && length(family) == 1) family <- eval(str2lang(family), asNamespace("mgcv"))
  if (is.function(family)) family <- family()
  if (!inherits(family, "family")) refuse("family must be a family, such as poisson or binomial(\"probit\")")
  family
}

# A scale of 0 asks for the family's default, and a negative one for an estimate.
default_scale <- function(family, scale) {
  if (scale != 0) scale else if (family$family %in% c("poisson", "binomial")) 1 else -1
}

# Gives `family`, a gamhal_family_spec, and `scale`, which is 0 unless it is known. As in C, a 0 is absent.
describe_family <- function(family, scale, rho) {
  spec <- distribution_of(family, scale)
  if (!spec$name %in% names(distributions)) refuse("the family ", family$family[1], " is not supported")
  if (!family$link %in% names(links)) refuse("the link ", family$link, " is not supported")
  if (rho != 0 && (spec$name != "gaussian" || family$link != "identity")) {
    refuse("rho is supported only for the gaussian family with the identity link")
  }
  codes <- list(distribution = distributions[[spec$name]], link = links[[family$link]])
  list(family = c(codes, spec[c("theta", "power")]), scale = max(scale, 0))
}

distribution_of <- function(family, scale) {
  spec <- list(name = family$family[1], theta = 0, power = 0)
  if (grepl("^negative binomial", spec$name, ignore.case = TRUE)) {
    spec$name <- "negative_binomial"
    spec$theta <- theta_of(family, scale)
  } else if (inherits(family, "extended.family")) {
    spec$name <- "extended"
  } else if (startsWith(spec$name, "Tweedie(")) {
    power <- log2(family$variance(2))
    if (power == 2) spec$name <- "Gamma" else spec[c("name", "power")] <- list("Tweedie", power)
  } else if (spec$name == "quasi" && isTRUE(family$varfun %in% names(quasi_variances))) {
    spec$name <- quasi_variances[[family$varfun]]
  } else if (spec$name %in% c("poisson", "binomial") && scale != 1) {
    spec$name <- paste0("quasi", spec$name)
  }
  spec
}

# Gives 0 if theta is to be estimated.
theta_of <- function(family, scale) {
  if (inherits(family, "extended.family")) {
    if (scale > 0 && scale != 1) refuse("scale must be 1 for the family nb")
    if (family$n.theta == 0) return(family$getTheta(TRUE))
    if (family$ini.theta != 0) refuse("a negative theta in nb, as a start, is not supported; nb() estimates theta")
    return(0)
  }
  if (scale != 1) refuse("the family negbin is supported only with scale = 1; give that, or use nb(theta)")
  check_positive(family$getTheta(), "the theta of negbin")
}

# The response and its prior weights. A binomial family also takes a factor, or successes and failures.
observed <- function(family, y, weights) {
  if (family$family %in% c("binomial", "quasibinomial")) {
    frame <- list2env(list(y = y, weights = weights, nobs = NROW(y)), parent = asNamespace("stats"))
    eval(family$initialize, frame)
    y <- frame$y
    weights <- frame$weights
  }
  if (NCOL(y) != 1 || !(is.numeric(y) || is.logical(y))) {
    refuse("the response of the family ", family$family, " must be a numeric vector")
  }
  if (!is.numeric(weights)) refuse("weights must be numeric")
  list(y = if (is.array(y)) as.vector(y) else y, weights = weights)
}
