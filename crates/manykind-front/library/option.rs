// `Option`, with the methods that take no closure. The checker itself handles `expect`.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Option<T> { #[default] None, Some(T) }

impl<T> Option<T> {
    pub const fn is_some(&self) -> bool { matches!(self, Some(_)) }
    pub const fn is_none(&self) -> bool { matches!(self, None) }
    pub const fn unwrap(self) -> T { self.expect("called `Option::unwrap()` on a `None` value") }
    pub fn unwrap_or(self, default: T) -> T { match self { Some(value) => value, None => default } }
    pub const fn as_ref(&self) -> Option<&T> { match self { Some(value) => Some(value), None => None } }
    pub const fn as_mut(&mut self) -> Option<&mut T> { match self { Some(value) => Some(value), None => None } }
    pub fn and<U>(self, other: Option<U>) -> Option<U> { if self.is_some() { other } else { None } }
    pub fn or(self, other: Self) -> Self { if self.is_some() { self } else { other } }
    pub fn xor(self, other: Self) -> Self { if self.is_some() == other.is_some() { None } else { self.or(other) } }
    pub fn zip<U>(self, other: Option<U>) -> Option<(T, U)> { Some((self?, other?)) }
    pub const fn take(&mut self) -> Self { std::mem::replace(self, None) }
    pub const fn replace(&mut self, value: T) -> Self { std::mem::replace(self, Some(value)) }
    pub fn insert(&mut self, value: T) -> &mut T {
        *self = Some(value);
        self.as_mut().unwrap()
    }
    pub fn get_or_insert(&mut self, value: T) -> &mut T { self.insert(self.unwrap_or(value)) }
}

impl<T: Default> Option<T> {
    pub fn unwrap_or_default(self) -> T { match self { Some(value) => value, None => T::default() } }
    pub fn get_or_insert_default(&mut self) -> &mut T { self.insert(self.unwrap_or_default()) }
}

impl<T: Copy> Option<&T> { pub const fn copied(self) -> Option<T> { Some(*self?) } }
impl<T: Copy> Option<&mut T> { pub const fn copied(self) -> Option<T> { Some(*self?) } }
impl<T: Clone> Option<&T> { pub fn cloned(self) -> Option<T> { Some(*self?) } }
impl<T: Clone> Option<&mut T> { pub fn cloned(self) -> Option<T> { Some(*self?) } }
impl<T> Option<Option<T>> { pub const fn flatten(self) -> Option<T> { self? } }

impl<T, U> Option<(T, U)> {
    pub fn unzip(self) -> (Option<T>, Option<U>) {
        match self { Some((first, second)) => (Some(first), Some(second)), None => (None, None) }
    }
}
