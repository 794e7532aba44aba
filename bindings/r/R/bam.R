# The front door: checks the arguments, and hands the call to mgcv.

# nolint start: object_name_linter. The arguments are mgcv's.
bam <- function(formula, family = gaussian(), data = list(), weights = NULL, subset = NULL, na.action = na.omit,
                offset = NULL, method = "fREML", control = list(), select = FALSE, scale = 0, gamma = 1, knots = NULL,
                sp = NULL, min.sp = NULL, paraPen = NULL, chunk.size = 10000, rho = 0, AR.start = NULL,
                discrete = TRUE, cluster = NULL, nthreads = 1, gc.level = 0, use.chol = FALSE, samfrac = 1,
                coef = NULL, drop.unused.levels = TRUE, G = NULL, fit = TRUE, drop.intercept = NULL, ...,
                device = "cuda", progress = NA) {
  # nolint end
  call <- match.call()
  caller <- parent.frame()
  refuse_unused(match.call(expand.dots = FALSE)$..., mget(names(unused_defaults)))
  check_method(method, discrete)
  check_control(control)
  check_positive(gamma, "gamma")
  check_number(rho, "rho", "a number between -1 and 1", function(x) abs(x) < 1)
  check_number(scale, "scale")
  check_flag(fit, "fit")
  threads <- thread_limit(if (missing(nthreads)) NA else nthreads)
  if (!is.null(coef) && !is.numeric(coef)) refuse("coef must be a numeric vector")
  if (!is.logical(progress) || length(progress) != 1) refuse("progress must be TRUE, FALSE or NA")

  # mgcv gets the values of what is evaluated here, so that nothing is evaluated twice.
  values <- mget(c("control", "scale", "gamma", "rho", "coef", "discrete", "G", "fit"))
  values$method <- "fREML"
  if (is.null(G)) {
    values$formula <- check_formula(formula)
    values$family <- as_family(family)
    describe_family(values$family, default_scale(values$family, scale), rho)
  } else {
    values$family <- check_prefit(
      G, setdiff(names(call), if (isTRUE(discrete)) "discrete"), if (!missing(family)) as_family(family)
    )
  }
  forwarded <- call[!names(call) %in% c("device", "progress", "nthreads", ...names())]
  object <- call_mgcv(forwarded, values, caller, open_device(device, threads), progress)
  if (is.null(G)) object[[if (fit) "call" else "cl"]] <- call
  object
}

# These steer fitting methods that gamhal does not have.
unused_defaults <- list(min.sp = NULL, chunk.size = 10000, cluster = NULL, use.chol = FALSE, samfrac = 1)

refuse_unused <- function(dots, given) {
  for (name in names(unused_defaults)) {
    if (!isTRUE(all.equal(given[[name]], unused_defaults[[name]]))) refuse(name, " is not supported; leave it out")
  }
  dots <- Filter(Negate(is.null), dots)
  if (length(dots) > 0) refuse(c(setdiff(names(dots), ""), "a further argument")[1], " is not supported; leave it out")
}

check_method <- function(method, discrete) {
  # In mgcv::bam the two minimize the same score.
  if (!identical(method, "fREML") && !identical(method, "REML")) {
    refuse("method = ", deparse1(method), " is not supported; use \"fREML\"")
  }
  if (isFALSE(discrete)) {
    refuse("discrete = FALSE is not supported; for finer bins give their number, as in discrete = 10000")
  }
  if (!isTRUE(discrete) && !(is.numeric(discrete) && length(discrete) > 0 && all(is_count(discrete, 2)))) {
    refuse("discrete must be TRUE, or whole numbers of bins from 2 up")
  }
}

check_control <- function(control) {
  given <- do.call(mgcv::gam.control, control)
  check_count(given$maxit, "control$maxit")
  defaults <- mgcv::gam.control()
  for (name in setdiff(names(defaults), c("maxit", "trace", "scalePenalty", "keepData"))) {
    if (!isTRUE(all.equal(given[[name]], defaults[[name]], tolerance = 0))) {
      refuse("control$", name, " is not supported; leave it out")
    }
  }
}

check_formula <- function(formula) {
  if (is.list(formula)) refuse("a list of formulas is not supported")
  if (!inherits(formula, "formula") || length(formula) != 3) refuse("formula must be a formula with a response")
  if (length(mgcv::interpret.gam(formula)$smooth.spec) == 0) refuse("a formula with no smooth is not supported")
  formula
}

# Gives the model's family.
check_prefit <- function(setup, given, family) {
  if (!inherits(setup, "bam.prefit") || !isTRUE(setup$discretize)) {
    refuse("G must come from bam(fit = FALSE, discrete = TRUE)")
  }
  settled <- intersect(given, c(
    "formula", "data", "weights", "subset", "na.action", "offset", "select", "knots", "paraPen", "AR.start",
    "discrete", "drop.unused.levels", "drop.intercept"
  ))
  if (length(settled) > 0) refuse(settled[1], " cannot be given with G, which has settled it")
  if (!is.null(family) && !identical(family[c("family", "link")], setup$family[c("family", "link")])) {
    refuse("family differs from that of G")
  }
  setup$family
}

# As in mgcv, NA leaves the choice open, which to the library is 0.
thread_limit <- function(nthreads) {
  if (identical(is.na(nthreads), TRUE)) return(0)
  check_count(nthreads, "nthreads")
  nthreads
}
