import pgm_widgets as pgm


def test_a_picture_has_the_models_places_arcs_and_shading():
    net = pgm.parse("A -> B\nposition A = 0, 0\nposition B = 100, 50")
    assert pgm.to_tikz(net, observed=["B"]).splitlines()[-4:-1] == [
        r"  \node[variable] (n0) at (0.00, 0.00) {A};",
        r"  \node[observed] (n1) at (2.20, -1.10) {B};",
        r"  \draw[->] (n0) -- (n1);",
    ]


def test_a_factor_graph_has_squares_and_no_arrows():
    picture = pgm.to_tikz(pgm.FactorGraph({("A", "B"): [[1, 2], [3, 4]]}))
    assert (picture.count(r"\node[factor]"), picture.count(r"\draw (")) == (1, 2)


def test_a_name_is_never_read_as_tex():
    picture = pgm.to_tikz(pgm.BayesNet({"\\input{x}_$5%^^\n\n#&~": None}))
    caret = r"\textasciicircum{}"
    assert (
        rf"{{\textbackslash{{}}input\{{x\}}\_\$5\%{caret * 2}  \#\&\textasciitilde{{}}}};"
        in picture
    )
