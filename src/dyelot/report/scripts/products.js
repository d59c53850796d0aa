import { copyOf, data, own, photos } from "data.js";

const STRIP = 12; // photos of a family on the range board
const NONE = { products: [], note: "This page has none." };

/** Return the products of a view's list, with a note on how many there are. */
export function listOf(category, name) {
  const list = own(own(data.lists, category), name) ?? NONE;
  const product = (place) => ({ ...data.cards[place], picture: photos.pictures[place] });
  return { products: list.products.map(product), note: list.note };
}

/** Return a product's photo, or else its swatch, over its words. */
export function productCard(product) {
  const card = copyOf("product");
  for (const part of ["title", "id", "colour", "figures"]) {
    card.querySelector(`.${part}`).textContent = product[part];
  }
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

/** Fill a box with the first few of some products, and with more at each press of a button. */
export function showInSteps(box, button, products, step, draw) {
  const showMore = () => {
    const shown = box.children.length;
    box.append(...products.slice(shown, shown + step).map(draw));
    button.hidden = box.children.length >= products.length;
    return box.children[shown];
  };
  box.replaceChildren();
  button.onclick = () => {
    const first = showMore();
    first.tabIndex = -1; // the button may have gone, so the keyboard goes on from here
    first.focus();
  };
  showMore();
}

/** Lay out each family's photos on a range board. */
export function fillBoard(category) {
  for (const strip of document.querySelectorAll("main .strip")) {
    const { products } = listOf(category, strip.dataset.list);
    strip.replaceChildren(...products.slice(0, STRIP).map(productCard));
  }
}
