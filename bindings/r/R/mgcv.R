# Runs mgcv's own set-up and closing code, with the binning and the fitting loop replaced. A function finds its helpers
# through its environment, so a copy with a child of mgcv's namespace finds ours first. mgcv itself is left unchanged.

# The unexported functions that are used or replaced, and the arguments that they have in each known release.
known_forms <- local({
  loop <- c(
    "G", "mf", "gp", "scale", "coef", "etastart", "mustart", "offset", "rho", "control", "intercept", "gc.level",
    "nobs.extra", "npt", "gamma"
  )
  list(
    bgam.fitd = list(loop, c(loop, "in.out", "..."), c(loop, "in.out", "method", "nei", "...")),
    discrete.mf = list(c("gp", "mf", "names.pmf", "m", "full")),
    compress.df = list(c("dat", "m")),
    variable.summary = list(c("pf", "dl", "n"))
  )
})

check_forms <- function(namespace) {
  for (name in names(known_forms)) {
    found <- get0(name, namespace, mode = "function", inherits = FALSE)
    if (is.null(found) || !list(names(formals(found))) %in% known_forms[[name]]) {
      refuse("this release of mgcv is not supported: its ", name, " has a form that gamhal does not know")
    }
  }
}

patched_bam <- function(device, progress) {
  namespace <- asNamespace("mgcv")
  check_forms(namespace)
  patches <- new.env(parent = namespace)
  patches$discrete.mf <- `environment<-`(namespace$discrete.mf, list2env(integer_indices, parent = patches))
  patches$variable.summary <- function(pf, dl, n) summarize_variables(pf, dl, n, namespace$variable.summary)
  patches$compress.df <- function(dat, m = NULL) bin_variables(device, dat, m, namespace$compress.df)
  patches$bgam.fitd <- function(setup, mf, gp, scale, coef, rho, control, gamma, ...) {
    fit_model(device, setup, mf, scale, coef, rho, control, gamma, progress)
  }
  `environment<-`(namespace$bam, patches)
}

# mgcv 1.8 begins its matrix of indices with a 0 and ends it with a 1, which makes it doubles. With these it is
# integers, as in 1.9 and as the library takes it.
integer_indices <- list(
  matrix = function(data, ...) base::matrix(if (identical(data, 0)) 0L else data, ...),
  cbind = function(indices, more) base::cbind(indices, if (identical(more, 1)) 1L else more, deparse.level = 0)
)

# Evaluates the call as if `caller` had made it, but with `values` for the arguments of their names.
call_mgcv <- function(call, values, caller, device, progress) {
  frame <- new.env(parent = caller)
  bind <- function(name, value) {
    assign(name, value, envir = frame)
    as.name(name)
  }
  call[[1]] <- bind(".bam", patched_bam(device, progress))
  for (name in names(values)) call[[name]] <- bind(paste0(".bam_", name), values[[name]])
  if (identical(getOption("na.action"), "na.omit")) {
    before <- options(na.action = omit_missing)
    on.exit(options(before))
  }
  eval(call, frame)
}

# na.omit copies a frame even if nothing is missing.
omit_missing <- function(frame) if (anyNA(frame, recursive = TRUE)) na.omit(frame) else frame

# `summarize` gives the least, middle and greatest values of each numeric vector of n values or more, and copies it
# several times on the way. Those three values are their own summary.
summarize_variables <- function(formula, variables, n, summarize) {
  variables <- lapply(variables[lengths(variables) >= n], function(x) {
    if (!is.numeric(x) || !is.null(attributes(x)) || anyNA(x)) return(x)
    middle <- round(length(x) / 2)
    c(min(x), sort.int(x, partial = middle)[middle], max(x))
  })
  summarize(formula, variables, 1)
}
