// The traits of iterators, and the methods that consume one.
//
// `next` keeps its state in memory, so a `for` uses it only as a last resort. If `ACCESS` allows, the loop counts up to
// `left()` and takes each item from `at`. Otherwise it runs `drive`, where each `emit` is a turn of the loop.

// How `at` may be used without changing what the closures in an iterator see.
const NO_ACCESS: u8 = 0;
/// From the first item on, without gaps.
const FORWARDS: u8 = 1;
/// That, or from the last item back.
const EITHER_WAY: u8 = 2;
const ANY_ORDER: u8 = 3;

#[intrinsic] fn emit<T>(item: T) {}

pub trait IntoIterator {
    type Item;
    type IntoIter: Iterator<Item = Self::Item>;
    fn into_iter(self) -> Self::IntoIter;
}

impl<T, I: Iterator<Item = T>> IntoIterator for I { type Item = T; type IntoIter = I; fn into_iter(self) -> I { self } }

pub trait FromIterator<A>: Sized { fn from_iter<I: IntoIterator<Item = A>>(items: I) -> Self; }
pub trait Extend<A> { fn extend<I: IntoIterator<Item = A>>(&mut self, items: I); }

pub trait ExactSizeIterator: Iterator { fn len(&self) -> usize { Self::left(self) } }

pub trait DoubleEndedIterator: Iterator {
    fn next_back(&mut self) -> Option<Self::Item>;
    fn nth_back(&mut self, n: usize) -> Option<Self::Item> {
        for _ in 0..n { Self::next_back(self)?; }
        Self::next_back(self)
    }
    fn rfold<B, F: FnMut(B, Self::Item) -> B>(self, first: B, f: F) -> B { self.rev().fold(first, f) }
    #[borrows_places] fn rfind<P: FnMut(&Self::Item) -> bool>(self, wanted: P) -> Option<Self::Item> { self.rev().find(wanted) }
}

pub trait Iterator {
    type Item;
    fn next(&mut self) -> Option<Self::Item>;

    #[internal] const ACCESS: u8 = NO_ACCESS;
    /// Whether `std` zips it by index, and so takes no item from it beyond the end of the other.
    #[internal] const IS_RANDOM: bool = false;
    #[internal] fn size_hint(&self) -> (usize, Option<usize>) { (0, None) }
    /// How many items are left. It saturates.
    #[internal] fn left(&self) -> usize { Self::size_hint(self).0 }
    /// Whether 2^64 items are left, which is one more than `left` can say.
    #[internal] fn is_full(&self) -> bool { false }
    #[internal] fn at(&self, n: usize) -> Self::Item { zeroed() }
    #[internal] fn drive(mut self) { while let Some(item) = Self::next(&mut self) { emit(item); } }

    fn map<B, F: FnMut(Self::Item) -> B>(self, f: F) -> Map<Self, F> { Map { inner: self, f } }
    fn inspect<F: FnMut(&Self::Item)>(self, f: F) -> Inspect<Self, F> { Inspect { inner: self, f } }
    fn filter<P: FnMut(&Self::Item) -> bool>(self, keeps: P) -> Filter<Self, P> { Filter { inner: self, keeps } }
    fn filter_map<B, F: FnMut(Self::Item) -> Option<B>>(self, f: F) -> FilterMap<Self, F> { FilterMap { inner: self, f } }
    fn flat_map<U: IntoIterator, F: FnMut(Self::Item) -> U>(self, f: F) -> Flatten<Map<Self, F>, U::IntoIter> { self.map(f).flatten() }
    fn flatten(self) -> Flatten<Self, <Self::Item as IntoIterator>::IntoIter> { Flatten { inner: self, front: None, back: None } }
    fn copied<T: Copy>(self) -> Copied<Self> where Self: Iterator<Item = &T> { Copied(self) }
    fn cloned<T: Clone>(self) -> Copied<Self> where Self: Iterator<Item = &T> { Copied(self) }
    fn enumerate(self) -> Enumerate<Self> { Enumerate { inner: self, count: 0 } }
    fn zip<U: IntoIterator>(self, other: U) -> Zip<Self, U::IntoIter> { Zip(self, U::into_iter(other)) }
    fn chain<U: IntoIterator<Item = Self::Item>>(self, other: U) -> Chain<Self, U::IntoIter> {
        Chain { first: self, second: U::into_iter(other), has_first: true, has_second: true }
    }
    fn rev(self) -> Rev<Self> where Self: DoubleEndedIterator { Rev(self) }
    fn take(self, count: usize) -> Take<Self> { Take { inner: self, count } }
    fn skip(self, count: usize) -> Skip<Self> { Skip { inner: self, count } }
    fn step_by(self, step: usize) -> StepBy<Self> {
        assert!(step != 0, "assertion failed: step != 0");
        StepBy { inner: self, step, gap: 0 }
    }
    fn take_while<P: FnMut(&Self::Item) -> bool>(self, takes: P) -> TakeWhile<Self, P> { TakeWhile { inner: self, takes, is_done: false } }
    fn skip_while<P: FnMut(&Self::Item) -> bool>(self, skips: P) -> SkipWhile<Self, P> { SkipWhile { inner: self, skips, has_begun: false } }
    fn map_while<B, F: FnMut(Self::Item) -> Option<B>>(self, f: F) -> MapWhile<Self, F> { MapWhile { inner: self, f } }
    fn scan<S, B, F: FnMut(&mut S, Self::Item) -> Option<B>>(self, state: S, f: F) -> Scan<Self, S, F> { Scan { inner: self, state, f } }
    fn cycle(self) -> Cycle<Self> where Self: Clone { Cycle { whole: self, rest: self } }
    fn peekable(self) -> Peekable<Self, Self::Item> { Peekable { inner: self, peeked: None } }
    fn fuse(self) -> Chain<Self, Once<Self::Item>> { self.chain(None) }
    fn by_ref(&mut self) -> &mut Self { self }

    fn for_each<F: FnMut(Self::Item)>(self, f: F) { for item in self { f(item); } }
    fn fold<B, F: FnMut(B, Self::Item) -> B>(self, first: B, f: F) -> B {
        let mut total = first;
        for item in self { total = f(total, item); }
        total
    }
    #[borrows_places] fn try_fold<B, F: FnMut(B, Self::Item) -> R, R: Try<Output = B>>(self, first: B, f: F) -> R {
        let mut total = first;
        for item in self {
            let tried = f(total, item);
            total = match R::passed(&tried) { Some(next) => next, None => return tried };
        }
        R::wrap(total)
    }
    #[borrows_places] fn try_for_each<F: FnMut(Self::Item) -> R, R: Try<Output = ()>>(self, f: F) -> R { Self::try_fold(self, (), |(), item| f(item)) }
    fn reduce<F: FnMut(Self::Item, Self::Item) -> Self::Item>(self, f: F) -> Option<Self::Item> {
        if Self::ACCESS != NO_ACCESS {
            return (Self::left(&self) > 0).then(|| (1..Self::left(&self)).fold(Self::at(&self, 0), |total, n| f(total, Self::at(&self, n))));
        }
        let mut total: Option<Self::Item> = None;
        for item in self { total = Some(match total { Some(total) => f(total, item), None => item }); }
        total
    }
    fn sum<S: iter::Sum<Self::Item>>(self) -> S { <S as iter::Sum<Self::Item>>::sum(self) }
    fn product<P: iter::Product<Self::Item>>(self) -> P { <P as iter::Product<Self::Item>>::product(self) }
    fn count(self) -> usize {
        if Self::ACCESS == ANY_ORDER { return Self::left(&self); }
        let mut count = 0;
        for _ in self { count += 1; }
        count
    }
    fn last(self) -> Option<Self::Item> {
        if Self::ACCESS == ANY_ORDER { return (Self::left(&self) > 0).then(|| Self::at(&self, last_index(&self))); }
        let mut last = None;
        for item in self { last = Some(item); }
        last
    }
    fn nth(&mut self, n: usize) -> Option<Self::Item> {
        for _ in 0..n { Self::next(self)?; }
        Self::next(self)
    }
    fn collect<B: FromIterator<Self::Item>>(self) -> B { <B as FromIterator<Self::Item>>::from_iter(self) }
    fn collect_for_array(self) -> Collected<Self> { Collected(self) }
    fn unzip<A, B, X: Default + Extend<A>, Y: Default + Extend<B>>(self) -> (X, Y) where Self: Iterator<Item = (A, B)> {
        let (mut firsts, mut seconds) = (X::default(), Y::default());
        for (first, second) in self { X::extend(&mut firsts, Some(first)); Y::extend(&mut seconds, Some(second)); }
        (firsts, seconds)
    }
    fn partition<B: Default + Extend<Self::Item>, P: FnMut(&Self::Item) -> bool>(self, is_first: P) -> (B, B) {
        let (mut firsts, mut seconds) = (B::default(), B::default());
        for item in self { if is_first(&item) { B::extend(&mut firsts, Some(item)) } else { B::extend(&mut seconds, Some(item)) } }
        (firsts, seconds)
    }

    #[borrows_places] fn any<P: FnMut(Self::Item) -> bool>(self, holds: P) -> bool { for item in self { if holds(item) { return true; } } false }
    #[borrows_places] fn all<P: FnMut(Self::Item) -> bool>(self, holds: P) -> bool { for item in self { if !holds(item) { return false; } } true }
    #[borrows_places] fn find<P: FnMut(&Self::Item) -> bool>(self, wanted: P) -> Option<Self::Item> {
        for item in self { if wanted(&item) { return Some(item); } }
        None
    }
    #[borrows_places] fn find_map<B, F: FnMut(Self::Item) -> Option<B>>(self, f: F) -> Option<B> {
        for item in self { if let Some(found) = f(item) { return Some(found); } }
        None
    }
    #[borrows_places] fn position<P: FnMut(Self::Item) -> bool>(self, wanted: P) -> Option<usize> {
        for (n, item) in self.enumerate() { if wanted(item) { return Some(n); } }
        None
    }
    #[borrows_places] fn rposition<P: FnMut(Self::Item) -> bool>(self, wanted: P) -> Option<usize> where Self: ExactSizeIterator + DoubleEndedIterator {
        for (n, item) in self.enumerate().rev() { if wanted(item) { return Some(n); } }
        None
    }

    // Of equal items, the least is the first and the greatest is the last.
    fn min_by<F: FnMut(&Self::Item, &Self::Item) -> Ordering>(self, compare: F) -> Option<Self::Item> {
        Self::reduce(self, |a, b| if compare(&a, &b).is_le() { a } else { b })
    }
    fn max_by<F: FnMut(&Self::Item, &Self::Item) -> Ordering>(self, compare: F) -> Option<Self::Item> {
        Self::reduce(self, |a, b| if compare(&a, &b).is_gt() { a } else { b })
    }
    fn min(self) -> Option<Self::Item> where Self::Item: Ord { Self::reduce(self, |a, b| if a <= b { a } else { b }) }
    fn max(self) -> Option<Self::Item> where Self::Item: Ord { Self::reduce(self, |a, b| if a > b { a } else { b }) }
    fn min_by_key<K: Ord, F: FnMut(&Self::Item) -> K>(self, key: F) -> Option<Self::Item> {
        Some(self.map(|item| (key(&item), item)).reduce(|a, b| if a.0 <= b.0 { a } else { b })?.1)
    }
    fn max_by_key<K: Ord, F: FnMut(&Self::Item) -> K>(self, key: F) -> Option<Self::Item> {
        Some(self.map(|item| (key(&item), item)).reduce(|a, b| if a.0 > b.0 { a } else { b })?.1)
    }
    fn eq<U: IntoIterator>(self, other: U) -> bool where Self::Item: PartialEq<U::Item> {
        let mut other = U::into_iter(other);
        for item in self { if other.next().is_none_or(|next| item != next) { return false; } }
        other.next().is_none()
    }
    fn ne<U: IntoIterator>(self, other: U) -> bool where Self::Item: PartialEq<U::Item> { !<Self as Iterator>::eq(self, other) }
    fn is_sorted(self) -> bool where Self::Item: PartialOrd {
        let mut last: Option<Self::Item> = None;
        Self::all(self, |item| last.replace(item).is_none_or(|last| last <= item))
    }
}

/// The index of the last item of an iterator that has one.
fn last_index<I>(items: &I) -> usize { I::left(items) - !I::is_full(items) as usize }

impl<T, I: Iterator<Item = T>> Iterator for &mut I {
    type Item = T;
    fn next(&mut self) -> Option<T> { I::next(*self) }
    fn left(&self) -> usize { I::left(&**self) }
}
impl<I: DoubleEndedIterator> DoubleEndedIterator for &mut I { fn next_back(&mut self) -> Option<I::Item> { I::next_back(*self) } }
impl<I: ExactSizeIterator> ExactSizeIterator for &mut I {}

pub mod iter {
    pub use {DoubleEndedIterator, ExactSizeIterator, Extend, FromIterator, IntoIterator, Iterator};
    pub use {Chain, Copied, Copied as Cloned, Cycle, Enumerate, Filter, FilterMap, Map, Once, Once as Empty, Rev, Skip, StepBy, Take, Zip};

    pub trait Sum<A = Self>: Sized { fn sum<I: Iterator<Item = A>>(items: I) -> Self; }
    pub trait Product<A = Self>: Sized { fn product<I: Iterator<Item = A>>(items: I) -> Self; }

    // A sum of floats starts at -0, which adding any number to gives that number.
    impl<T: Number> iter::Sum for T {
        fn sum<I: Iterator<Item = T>>(items: I) -> T { let mut total = -0.0 as T; for item in items { total += item; } total }
    }
    impl<T: Number> Product for T {
        fn product<I: Iterator<Item = T>>(items: I) -> T { let mut total = 1.0 as T; for item in items { total *= item; } total }
    }
    impl<T: Number> iter::Sum<&T> for T { fn sum<I: Iterator<Item = &T>>(items: I) -> T { items.copied().sum() } }
    impl<T: Number> Product<&T> for T { fn product<I: Iterator<Item = &T>>(items: I) -> T { items.copied().product() } }
    impl<T: iter::Sum<U>, U> iter::Sum<Option<U>> for Option<T> {
        fn sum<I: Iterator<Item = Option<U>>>(items: I) -> Self { items.map(|item| item.ok_or(())).sum::<Result<T, ()>>().ok() }
    }
    impl<T: iter::Sum<U>, U, E> iter::Sum<Result<U, E>> for Result<T, E> {
        fn sum<I: Iterator<Item = Result<U, E>>>(items: I) -> Self {
            let mut failure = None;
            let total = items.map_while(|item| item.map_err(|cause| failure = Some(cause)).ok()).sum();
            failure.map_or(Ok(total), Err)
        }
    }
    impl<T: FromIterator<U>, U> FromIterator<Option<U>> for Option<T> {
        fn from_iter<I: IntoIterator<Item = Option<U>>>(items: I) -> Self {
            I::into_iter(items).map(|item| item.ok_or(())).collect::<Result<T, ()>>().ok()
        }
    }
    impl<T: FromIterator<U>, U, E> FromIterator<Result<U, E>> for Result<T, E> {
        fn from_iter<I: IntoIterator<Item = Result<U, E>>>(items: I) -> Self {
            let mut failure = None;
            let all = I::into_iter(items).map_while(|item| item.map_err(|cause| failure = Some(cause)).ok()).collect();
            failure.map_or(Ok(all), Err)
        }
    }

    pub fn once<T>(item: T) -> Once<T> { Once(Some(item)) }
    pub fn empty<T>() -> Once<T> { Once(None) }
    pub fn repeat<T: Clone>(item: T) -> Repeat<T> { Repeat(item) }
    pub fn repeat_n<T: Clone>(item: T, count: usize) -> Take<Repeat<T>> { Repeat(item).take(count) }
    pub fn repeat_with<T, F: FnMut() -> T>(f: F) -> RepeatWith<F> { RepeatWith(f) }
    pub fn once_with<T, F: FnOnce() -> T>(f: F) -> Take<RepeatWith<F>> { RepeatWith(f).take(1) }
    pub fn from_fn<T, F: FnMut() -> Option<T>>(f: F) -> FromFn<F> { FromFn(f) }
    pub fn successors<T, F: FnMut(&T) -> Option<T>>(first: Option<T>, f: F) -> Successors<T, F> { Successors { next: first, f } }
    pub fn zip<A: IntoIterator, B: IntoIterator>(a: A, b: B) -> Zip<A::IntoIter, B::IntoIter> { A::into_iter(a).zip(b) }
}
