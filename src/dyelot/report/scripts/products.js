/** Draws product cards, each with a photo or a swatch and a caption. */
import { cloneTemplate, data, getOwn, photos } from "data.js";
import { pickOf } from "picks.js";

const MAX_BOARD_PHOTOS_PER_FAMILY = 12;
const EMPTY_LIST = {
  products: [],
  size: 0,
  note: "This report has no products to show for this selection.",
};

/** Return the product that has this index among the report's cards, with its picture if any. */
export function productAt(index) {
  return { ...data.cards[index], index, picture: photos.pictures[index] };
}

/** Return the product that a card shows. */
export const productOf = (card) => productAt(card.dataset.index);

/** Return a category's list, such as `family/blue`: its products, its full size, and a note. */
export function productList(category, name) {
  const list = getOwn(getOwn(data.lists, category), name) ?? EMPTY_LIST;
  return { ...list, products: list.products.map(productAt) };
}

/** Mark a card as picked by the reader, or else as corrected or doubtful. */
function showMark(card) {
  const { id, mark } = productOf(card);
  const pick = pickOf(id);
  const element = card.querySelector(".mark");
  element.className = `mark ${pick === undefined ? mark : "pick"}`;
  element.textContent = pick === undefined ? mark : `picked: ${pick || "clear"}`;
}

/** Bring the mark of every card on the page up to date. */
export function showMarks() {
  document.querySelectorAll(".product").forEach(showMark);
}

/** Return a card element with a product's photo, or else its swatch, above its captions. */
export function productCard(product) {
  const card = cloneTemplate("product");
  for (const field of ["title", "id", "colour", "figures"]) {
    card.querySelector(`.${field}`).textContent = product[field];
  }
  card.dataset.index = product.index;
  showMark(card);
  card.querySelector(".correct").ariaLabel = `Correct the colour of ${product.id}`;
  card.querySelector(".chip").style.background = product.ink ?? "none";
  const picture = card.querySelector("img");
  if (product.picture) {
    picture.src = product.picture;
  } else {
    card.querySelector(".photo").style.background = product.ink ?? "";
    picture.remove();
  }
  return card;
}

/** Fill a box with the first page of products, and add a page at each press of the button. */
export function showPaginated(box, button, products, pageSize, makeCard) {
  const showMore = () => {
    const shown = box.children.length;
    box.append(...products.slice(shown, shown + pageSize).map(makeCard));
    button.hidden = box.children.length >= products.length;
    return box.children[shown];
  };
  box.replaceChildren();
  button.onclick = () => {
    const first = showMore();
    first.tabIndex = -1; // the button may be hidden, so the focus moves to the first new card
    first.focus();
  };
  showMore();
}

/** Fill the range board (the report without sales) with a strip of products for each family. */
export function fillBoard(category) {
  for (const strip of document.querySelectorAll("main .strip")) {
    const { products } = productList(category, strip.dataset.list);
    strip.replaceChildren(...products.slice(0, MAX_BOARD_PHOTOS_PER_FAMILY).map(productCard));
  }
}
