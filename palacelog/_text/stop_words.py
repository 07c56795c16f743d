"""Words that say how something is put, and not what it is about. Listed without accents."""

_WORDS = {
    "en": """
a about above after again all also am an and any are aren as at be because been before being
below between both but by can could couldn d did didn do does doesn doing don down during each few
for from further had hadn has hasn have haven having he her here hers herself him himself his how
i if in into is isn it its itself just ll m me might more most much must my myself no nor not of
off on once only or other our ours ourselves out over own re s same shall she should shouldn so
some such t than that the their theirs them themselves then there these they this those through to
too under until up us ve very was wasn we were weren what when where which while who whom whose
why will with would wouldn you your yours yourself
""",
    "es": """
a al algo ante como con cual cuales cuando cuanto de del desde donde el ella ellos en entre era es
esa ese eso esta estan estas este esto estos fue ha han hay hemos la las le les lo los mas me mi
mis muy ni no nos nosotros nuestra nuestro o para pero por porque que quien se ser si sin sobre son
su sus tambien te tiene todo tu un una unas uno unos y ya yo
""",
    "fr": """
a ai au aussi aux avec avez avons c ce ces cet cette comme comment d dans de des donc du elle elles
en est et etait ete etre il ils j je l la le les leur lui ma mais me mes mon n ne nos notre nous on
ont ou par parce pas plus pour pourquoi qu quand que quel quelle quelles quels qui quoi s sa sans se
ses si son sont sur t tout tres tu un une vos votre vous y
""",
    "pl": """
a aby ale bo by byc byl byla bylo co czy dla dlaczego do gdy gdzie go i ich ile jak jaka jaki jakie
jako jego jej jest juz kiedy kto ktora ktore ktory ma mamy mi mnie moj moja moje na nad nam nas nasz
nasza nasze nie o od oraz po pod przed przez przy sa sie ta tak te tego tej ten tez to tylko tym u w
we wiec z za ze zeby
""",
    "de": """
aber als am an auch auf aus bei bin das dass dem den der des die du ein eine einem einen einer er es
fur haben hat ich im in ist mit nach nicht noch oder sich sie sind und uns von wann war warum was
welche wer werden wie wir wird wo zu zum zur
""",
    "pt": """
a ao as com como da das de do dos e ela ele em essa esse esta este eu foi isso mais mas na nao nas
no nos o onde os ou para por porque qual quando que quem sao se sem seu sua tem um uma voce
""",
}

STOP_WORDS = {language: frozenset(words.split()) for language, words in _WORDS.items()}


def evident_language(words: set[str]) -> str | None:
    """The language whose stop words are among these folded words. English wins a tie."""
    counts = {language: len(words & some) for language, some in STOP_WORDS.items()}
    language = max(counts, key=counts.__getitem__)
    # One word proves nothing: "son", "die" and "ten" are English too.
    return language if counts[language] > 1 else None


def stop_words_of(words: set[str]) -> frozenset[str]:
    return STOP_WORDS[evident_language(words) or "en"]
