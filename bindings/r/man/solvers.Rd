\name{solvers}
\alias{cholesky_solve}
\alias{iterative_refinement_cholesky_solve}
\alias{batched_cholesky}
\alias{batched_cholesky_solve}
\alias{batched_qr}
\alias{least_squares}
\title{Dense solvers on the GPU}
\description{
Cholesky solves, a mixed-precision solve at the accuracy of doubles, and QR and least squares.
}
\usage{
cholesky_solve(a, b, device = "cuda")
iterative_refinement_cholesky_solve(a, b, tolerance = 2^-50, max_steps = 50,
    fallback = TRUE, logdet = FALSE, start = "one_product", device = "cuda")
batched_cholesky(a, partial = FALSE, device = "cuda")
batched_cholesky_solve(a, b, partial = FALSE, device = "cuda")
batched_qr(a, partial = FALSE, device = "cuda")
least_squares(a, b, partial = FALSE, device = "cuda")
}
\arguments{
  \item{a}{A matrix. For the last four functions it may be a batch: an array whose third dimension counts the members.
    The Cholesky functions read only the lower triangle.}
  \item{b}{Right-hand sides, with as many dimensions as \code{a}, or one fewer for a single side.}
  \item{device}{\code{"cuda"}, \code{"cuda:N"} or \code{"reference"}, as in \code{\link{bam}}.}
  \item{tolerance}{The backward error to reach.}
  \item{max_steps}{The most conjugate-gradient steps for one side with one factor.}
  \item{fallback}{Whether to solve in double precision when refinement fails or is slow.}
  \item{logdet}{Whether the log-determinant is wanted, which takes a factor in double precision.}
  \item{start}{The first route to try: \code{"one_product"}, \code{"split_products"}, \code{"shifted"} or
    \code{"fp64"}.}
  \item{partial}{By default one bad member fails the call. With \code{TRUE}, its results are \code{NaN} and its
    \code{status} says why.}
}
\value{
A list, with those of these elements that apply.
  \item{x}{The solution, with as many dimensions as \code{b}.}
  \item{logdet}{The log-determinant of each member; \code{NA} from a mixed-precision solve that did not ask for it.}
  \item{lower}{The lower Cholesky factors.}
  \item{qr, tau}{R and the Householder reflectors, and their factors, as in LAPACK.}
  \item{residual_norm}{For each side and member.}
  \item{status}{A data frame with the \code{code} and the \code{pivot} of each member.}
  \item{route, fallback, steps, backward_error, relative_residual}{How the mixed-precision solve ended.}
}
\section{Errors}{
A failure is a condition of class \code{gamhal_error}, with the elements \code{code}, \code{pivot} and \code{member}.
The last two count from 1, and are \code{NA} where they do not apply. Its first class is \code{gamhal_} followed by the
code: \code{invalid_argument}, \code{not_finite}, \code{not_positive_definite}, \code{rank_deficient},
\code{not_converged}, \code{out_of_memory}, \code{device_unavailable}, \code{device_lost} or \code{backend_failure}.
}
\examples{
cholesky_solve(matrix(c(4, 2, 2, 10), 2), c(6, 12), device = "reference")
tryCatch(cholesky_solve(diag(c(1, -1)), 1:2, device = "reference"),
         gamhal_not_positive_definite = function(error) error$pivot)
}
