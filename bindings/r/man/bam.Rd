\name{bam}
\alias{bam}
\title{Fit a generalized additive model on the GPU}
\description{
Takes the arguments of \code{mgcv::\link[mgcv]{bam}}, and returns its object. The model is that of
\code{mgcv::bam(discrete = TRUE)}: mgcv builds the smooths, and gamhal bins the covariates and fits.
What is not supported is refused by name.
}
\usage{
bam(formula, family = gaussian(), data = list(), weights = NULL,
    subset = NULL, na.action = na.omit, offset = NULL, method = "fREML",
    control = list(), select = FALSE, scale = 0, gamma = 1, knots = NULL,
    sp = NULL, min.sp = NULL, paraPen = NULL, chunk.size = 10000, rho = 0,
    AR.start = NULL, discrete = TRUE, cluster = NULL, nthreads = 1,
    gc.level = 0, use.chol = FALSE, samfrac = 1, coef = NULL,
    drop.unused.levels = TRUE, G = NULL, fit = TRUE, drop.intercept = NULL,
    ..., device = "cuda", progress = NA)
}
\arguments{
  \item{formula}{As in mgcv, with at least one smooth.}
  \item{family}{\code{gaussian}, \code{binomial}, \code{poisson}, \code{Gamma}, \code{inverse.gaussian}, a quasi
    family, or mgcv's \code{nb}, \code{Tweedie} or, with \code{scale = 1}, \code{negbin}. The link is one of identity,
    log, logit, probit, cloglog, inverse, sqrt and 1/mu^2. \code{nb} takes no starting value for theta.}
  \item{data, weights, subset, na.action, offset, select, scale, gamma, knots, sp, AR.start, gc.level, coef,
    drop.unused.levels, fit, drop.intercept}{As in mgcv.}
  \item{method}{\code{"fREML"}, or \code{"REML"}, which means the same here.}
  \item{control}{Of \code{\link[mgcv]{gam.control}}, only \code{maxit}, \code{trace}, \code{scalePenalty}
    and \code{keepData} may differ from their defaults.}
  \item{paraPen}{As in mgcv. An \code{L} may only make penalties share a smoothing parameter.}
  \item{rho}{As in mgcv, for the Gaussian family with the identity link.}
  \item{discrete}{\code{TRUE}, or numbers of bins as in mgcv.}
  \item{nthreads}{If given, the most threads that copy data to the GPU. Otherwise up to 8 do.}
  \item{G}{A model from \code{bam(fit = FALSE, discrete = TRUE)} of either package.}
  \item{min.sp, chunk.size, cluster, use.chol, samfrac, \dots}{Refused, unless they are left at their defaults.}
  \item{device}{\code{"cuda"}, \code{"cuda:N"} for GPU N counting from 0, or \code{"reference"}, a slow CPU backend that
    exists to verify the others.}
  \item{progress}{Whether to give a message each iteration. \code{NA} does so once the fit has run for two seconds.
    An interrupt stops the fit at the end of the iteration.}
}
\value{
An object of class \code{"bam"}, as in \code{\link[mgcv]{gamObject}}. It holds nothing on the device, so it can be
saved and used without gamhal.

A fit that does not converge is an error, as described under \code{\link{cholesky_solve}}. A dropped column, or a
coefficient that runs to infinity, gives a warning of class \code{gamhal_warning}.
}
\examples{
set.seed(1)
counts <- data.frame(x = runif(500), site = factor(sample(10, 500, TRUE)))
counts$y <- rpois(500, exp(sin(6 * counts$x) + rnorm(10, 0, 0.3)[counts$site]))
model <- gamhal::bam(y ~ s(x) + s(site, bs = "re"), poisson, counts,
                     device = "reference")
summary(model)
}
