"""Colour words in the main European languages, in lower case and without accents.

The languages are English, French, German, Spanish, Italian, Dutch, Portuguese, Swedish, Danish,
Norwegian, Finnish, Polish and Czech. Each string lists words with spaces between them. The English
name of a family or a shade is recognised without an entry here.
"""

FAMILY_WORDS = {
    "black": "blk noir noire schwarz negro negra nero nera zwart preto preta svart sort musta"
    " czarny czarna czarne cerna cerny",
    "white": "wht blanc blanche weiss blanco blanca bianco bianca wit witte branco branca vit"
    " hvid hvit valkoinen bialy biala biale bila bily",
    "grey": "gray gry gris grise grau grigio grigia grijs grijze cinza cinzento gra harmaa"
    " szary szara szare seda sedy",
    "beige": "beis bege bez bezowy bezowa bezowe bezova",
    "brown": "brn brun brune braun marron marrone bruin castanho marrom ruskea brazowy brazowa"
    " brazowe hneda hnedy",
    "red": "rouge rot rojo roja rosso rossa rood rode vermelho vermelha encarnado rod punainen"
    " czerwony czerwona czerwone cervena cerveny",
    "pink": "rosa rosado rosada roze lyserod vaaleanpunainen pinkki rozowy rozowa rozowe ruzova",
    "orange": "naranja arancione arancio oranje laranja oransje oranssi pomaranczowy"
    " pomaranczowa pomaranczowe oranzova",
    "yellow": "jaune gelb amarillo amarilla giallo gialla geel amarelo amarela gul keltainen"
    " zolty zolta zolte zluta zluty",
    "green": "grn vert verte grun gruen verde groen gron gronn vihrea zielony zielona zielone"
    " zelena zeleny",
    "blue": "bleu bleue blau azul blu blauw bla sininen niebieski niebieska niebieskie modra modry",
    "purple": "lila morado morada viola paars roxo roxa purpura violett violetti fioletowy"
    " fioletowa fioletowe fialova",
}

COMPOUND_ENDINGS = (
    "black white grey gray beige brown pink orange yellow green blue purple schwarz weiss grau"
    " braun rot rosa gelb grun gruen blau lila violett zwart grijs bruin rood roze geel groen blauw"
    " paars svart hvid hvit brun gron gronn harmaa ruskea punainen keltainen vihrea sininen"
)
"""Family words that may end a compound word, as in skyblue, weinrot, lichtgrijs."""

NOT_COMPOUNDS = "carrot parrot pierrot tarot schrot brot foxtrot brood evergreen"
"""Words that end like a family word, but must not be split as compounds."""

INTENSITY_PREFIXES = (
    "dark light pale deep dunkel hell mittel donker licht mork morke ljus lys lyse tumman vaalean"
    " ciemno jasno"
)
"""Words such as dark and light that may be prefixed to any colour word: morkbla, dunkeloliv."""

SHADE_WORDS = {
    "jet": "onyx ebony",
    "ivory": "offwhite ivoire elfenbein marfil avorio ivoor marfim wollweiss",
    "charcoal": "anthracite graphite gunmetal anthrazit antracita antracite antraciet graphit"
    " grafito grafite grafitowy marengo",
    "mid grey": "pewter",
    "slate": "ardoise schiefer pizarra ardesia",
    "cream": "creme ecru oatmeal crema crudo cru panna kremowy",
    "sand": "nude sandy sable arena sabbia zand areia",
    "camel": "kamel cammello camello",
    "taupe": "mushroom greige topo tortora vison",
    "chocolate": "coffee espresso cocoa chocolat schoko cioccolato kaffee cafe caffe",
    "chestnut": "mahogany mocha umber sepia mokka moka chataigne kastanie castano",
    "tan": "cognac caramel cinnamon caramelo karamell conac tabaco tobacco tabac tabacco",
    "scarlet": "crimson cherry tomato vermillion vermilion ruby cereza kirsche ciliegia bermellon",
    "brick": "brique ladrillo mattone teja",
    "burgundy": "maroon wine bordeaux claret merlot oxblood burdeos granate vino weinrot bordo"
    " bordowy vinho vinaccia vinrod wijnrood",
    "rose": "bubblegum",
    "dusty pink": "altrosa oudroze",
    "fuchsia": "magenta cerise fucsia fuschia fuksja",
    "coral": "salmon corail koralle corallo koraal saumon lachs salmone zalm",
    "tangerine": "pumpkin mandarina mandarine",
    "rust": "terracotta rouille rost ruggine roest terracota terrakotta caldero",
    "peach": "apricot peche pfirsich melocoton pesca perzik abricot aprikose",
    "sunflower": "canary",
    "lemon": "butter citron zitrone limon limone citroen",
    "mustard": "ochre moutarde senf mostaza senape mosterd mostarda ocre ocker oker musztardowy",
    "emerald": "jade kelly emeraude smaragd esmeralda smeraldo",
    "lime": "chartreuse lima limette pistachio pistacho",
    "forest": "bottle pine sapin botella bottiglia",
    "olive": "army moss oliv oliva olijf oliwkowy musgo militar militare",
    "sage": "sauge salbei salvia",
    "mint": "seafoam menthe menta munt mietowy",
    "teal": "petrol petrole petroleo petrolio",
    "navy": "midnight marine marino marinho marin nvy granatowy granatowa granatowe",
    "royal": "cobalt sapphire ultramarine cobalto kobalt",
    "denim": "jeans tejano vaquero",
    "azure": "cerulean azur azzurro",
    "sky": "ciel celeste cielo blekitny",
    "turquoise": "aqua cyan turkis tuerkis turquesa turchese turkoois turkos turkusowy",
    "violet": "amethyst grape violeta violette",
    "plum": "aubergine eggplant prune pflaume ciruela berenjena prugna melanzana",
    "lilac": "lavender lilas flieder lilla lavande lavendel lavanda",
    "mauve": "malva",
}
"""Synonyms and translations of each shade."""

ALTERNATIVE_FAMILIES = {
    **{"cream": "white", "sand": "pink", "camel": "brown", "taupe": "grey brown", "tan": "beige"},
    **{"brick": "orange", "coral": "orange red", "rust": "brown red", "peach": "pink"},
    **{"teal": "blue", "turquoise": "green", "mauve": "pink", "lime": "yellow"},
    **{"slate": "blue", "denim": "black grey"},
}
"""For each shade, the other families that some retailers put it in."""

WORDS_WITHOUT_SHADE = {
    "beige green brown": "khaki kaki caqui cachi",
    "beige grey": "stone piedra",
    "blue purple": "indigo",
}
"""Colour words that match no shade. Each key lists their possible families, the likeliest first."""

HINT_WORDS = {
    "beige white": "natural natur naturel naturale bone champagne linen",
    "beige brown": "latte biscuit almond oak",
    "white beige yellow": "vanilla vanille vainilla vaniglia",
    "white beige": "pearl chalk milk snow",
    "grey": "silver argent silber plata plateado argento zilver prata ash smoke steel",
    "yellow beige": "gold golden dore oro dorado goud dourado",
    "brown orange": "bronze copper cuivre kupfer cobre bronce amber",
    "brown": "walnut cuero cuoio",
    "red pink purple": "berry raspberry framboise frambuesa fresa",
}
"""Materials and marketing names that only hint at a colour, keyed by their possible families.

They are weak evidence, so any other colour word in the label overrides them.
"""

METALS = "silver gold golden bronze copper metallic"
MULTICOLOUR_WORDS = (
    "multi multicolour multicolor multicoloured multicolored multicolore bunt mehrfarbig"
)
PLACEHOLDER_LABELS = (
    "na none null default defaulttitle asshown aspictured onecolour onecolor nocolour nocolor"
    " assorted various mixed unknown other standard tbc tbd unico unica sortiert"
)
"""Whole labels that shops write when there is no colour, without spaces and punctuation."""
CONJUNCTIONS = "and with und mit et avec y con e en met com och og ja i"

TITLE_SHADES = "navy burgundy maroon charcoal anthracite taupe fuchsia lilac turquoise offwhite"
"""Shades that nearly always mean a colour in a title, unlike "coffee" table or "rose" print."""
IGNORED_IN_TITLES = (
    "sort wit rod rode rot bla gra vit vert bez viola rosa lila bianca blanche blanca seda"
)
"""Family words to ignore in titles, since they are also names or words of another language."""
