# The score's Hessian as gam.vcomp and sp.vcov read it: in any log(theta), then log(sp), then any log(scale).

# `values` are the library's, which has the sp in the order of their first penalties.
score_hessian <- function(values, object, setup, estimates_scale, gamma) {
  parameters <- parameters_of(setup)
  places <- order(unique(parameters[!is.na(parameters)]))
  hessian <- matrix(values, length(places))[places, places, drop = FALSE]
  # An sp at the end of its range is not determined, whereas gam.vcomp takes a zero for certainty.
  diag(hessian)[diag(hessian) == 0] <- sqrt(.Machine$double.eps)
  if (!inherits(object$family, "extended.family")) {
    if (estimates_scale) with_scale(hessian, object, setup, parameters, gamma) else hessian
  } else if (object$family$n.theta > 0) {
    rbind(c(theta_curvature(object), numeric(length(places))), cbind(0, hessian))
  } else {
    hessian
  }
}

# The library has profiled the scale out. This undoes that.
with_scale <- function(hessian, object, setup, parameters, gamma) {
  sizes <- vapply(seq_along(parameters), function(penalty) {
    matrix <- setup[["S"]][[penalty]]
    beta <- object$coefficients[setup$off[penalty] - 1 + seq_len(ncol(matrix))]
    object$full.sp[penalty] * sum(beta * (matrix %*% beta))
  }, 0)
  mixed <- -as.vector(tapply(sizes, parameters, sum)) / (2 * gamma * object$sig2)
  curvature <- max(sum(object$prior.weights > 0) / gamma - setup$min.edf, 1) / 2
  unname(rbind(cbind(hessian + tcrossprod(mixed) / curvature, mixed), c(mixed, curvature)))
}

# As in the fit, theta is judged at fixed means.
theta_curvature <- function(object, step = 0.01) {
  loss <- vapply(object$family$getTheta() + c(-step, 0, step), function(theta) {
    object$family$aic(object$y, object$fitted.values, theta, object$prior.weights) / 2
  }, 0)
  diff(loss, differences = 2) / step^2
}
