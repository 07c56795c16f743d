"""English words too common, in talk or in code, to say what a text is about."""

EMPTY = frozenset(
    """
    able absolutely across actual actually add added adding adds ago agree ahead allow allows almost
    along already although always another anything anyway appear appears apply approach around ask
    asked asking available away back bad based basic basically become becomes begin believe best
    better big bit bring broken call called calling calls came cannot certain changed changing check
    checked checking checks clean clear clearly come comes coming common complete completed
    completely comprehensive confirm confirmed consider contain contains continue correct correctly
    could create created creates creating current currently decide decided definitely different
    directly done drop due early easier easy eg either else enough ensure entire especially etc even
    ever every everything exact exactly excellent except existing exists expect expected explain
    fail failed failing fails false far feel feels felt final finally find fine finish finished
    first five fix fixed fixing follow following found four full fully get gets getting give given
    gives glad go goes going gone gonna good got great guess handle handles happen happened happens
    happy hard hear hello help helps hey hi high hope however ie implement implemented important
    include included includes including inside instead interesting keep keeping keeps kept kind knew
    know known large last later latest least leave left less let lets like likely likes little ll
    long longer look looked looking looks lot lots love low made main make makes making many may
    maybe mean means mention minimal missing move moved much need needed needs never new next nice
    none normal nothing now null often oh ok okay old one ones open otherwise pass passed passes
    passing per perfect perhaps please possible pretty prefer previous probably proper properly
    provide provided provides put quick quickly quite ran rather read reading ready real really
    recommend remove removed require required requires return returned returns right run running
    runs said saw say says second see seem seems seen self send sent set sets several share show
    shows similar simple simply since single small someone something sometimes soon sorry sounds
    specific start started starting stay still stop successfully suggest sure take takes taking talk
    tell thank thanks therefore thing things think thinking though thought three thus today together
    told tomorrow took top totally tried true try trying turn two understand unless update updated
    updating upon use used useful uses using usually various verify via want wanted wants way ways
    well went whatever whether whole wish within without won wonder work worked working works wow
    write writing written wrong wrote yeah yes yesterday yet args assert async await bool break case
    catch class cls const def elif else enum err export extends float fmt func function import int
    kwargs lambda len nil param params print private public raise static str string struct throw
    tuple typeof undefined var void yield com http https www org tmp src
    """.split()
)
"""Never part of a topic."""

VAGUE = frozenset(
    """
    action answer app application area argument assistant branch build change code command commit
    component content context count data day default detail dict directory end entry error example
    feature field file folder form format function group hour id idea index info information input
    issue item key level life line list local logic message method minute mode model module month
    name note number object option order output package page part path pattern people person phase
    place plan point problem process program project question reason repo repository request
    response result root script section setup side size source state status step structure stuff
    summary support system task term test text time tool type user value version week word world
    year
    """.split()
)
"""No topic alone, but good in one: "payment system"."""
