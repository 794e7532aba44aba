testthat::test_check("gamhal")
