//! File-backed memory.

use super::*;
use polykern::Storage;
use polykern_tests::process::Folder;
use polykern_tests::{asynchronous, failure, on_every_queue};

#[test]
fn a_parked_buffer_takes_no_memory_and_comes_back_on_use() {
    fn test<S: Storage>(queue: &Queue, len: u32) -> Result<()> {
        let (directory, source) = (Folder::create(), counted());
        let (files, data) = (FileBacked::new(source.clone(), &directory.0), Vec::from_iter(0..len));
        let buffer = queue.with_allocator(source.clone()).upload_in::<_, S>("table", &data)?;
        let mut table = FileBuffer::new(&files, buffer);
        drop(files);
        assert!(!table.is_parked());
        table.park(queue)?;
        eventually("its memory is free", || source.usage().current == 0);
        assert!(table.with(queue, |table| queue.download(table))? == data);
        table.with_mut(queue, |table| queue.fill(table, 8))?;
        assert!(table.is_parked() && directory.files().len() == 1);
        assert!(table.with(queue, |table| queue.download(table))? == vec![8; len as usize]);
        eventually("its memory is free again", || source.usage().current == 0);
        drop(table);
        assert!(directory.files().is_empty());
        Ok(())
    }
    on_every_queue(|queue| {
        test::<Host>(queue, 0)?;
        test::<Pinned>(queue, 100)?;
        test::<Managed>(queue, 100)?;
        test::<Device>(queue, 10_000)
    });
}

#[test]
fn buffers_that_exceed_a_cap_together_take_turns() -> Result<()> {
    let (queue, directory) = (asynchronous(), Folder::create());
    let capped = Arc::new(Limit::new(Direct, 5000));
    let (files, mut tables) = (FileBacked::new(capped.clone(), &directory.0), Vec::new());
    for number in 0..4 {
        let buffer = queue.with_allocator(capped.clone()).upload("table", &[number; 1000])?;
        tables.push(FileBuffer::new(&files, buffer));
        tables[number as usize].park(&queue)?;
    }
    for (number, table) in (0..).zip(&mut tables) {
        table.with_mut(&queue, |table| add(&queue, 1000, table, 10))?;
        assert!(table.with(&queue, |table| queue.download(table))? == [number + 10; 1000]);
    }
    let both = tables[0].with(&queue, |_| tables[1].with(&queue, |_| Ok(())));
    assert_exhausted(&both.unwrap_err(), &["\"table\"", "1000 of its 5000"]);
    Ok(())
}

#[test]
fn a_damaged_file_is_an_error_and_is_removed_with_its_buffer() -> Result<()> {
    let (queue, directory) = (asynchronous(), Folder::create());
    let files = FileBacked::new(Direct, &directory.0);
    let mut table = FileBuffer::new(&files, queue.upload("table", &[1u32; 100])?);
    table.park(&queue)?;
    let path = directory.files().remove(0);
    let whole = std::fs::read(&path)?;
    let mut later_version = whole.clone();
    later_version[8] += 1;
    let cases: [(&[u8], &str); 3] = [
        (&whole[..431], "truncated to 431 of its 432 bytes"),
        (&[], "truncated to 0"),
        (&later_version, "version 1"),
    ];
    for (contents, cause) in cases {
        std::fs::write(&path, contents)?;
        let error = table.with_mut(&queue, |_| Ok(())).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Io);
        assert_mentions(&error, &["\"table\"", "polykern-", cause]);
    }
    std::fs::write(&path, whole)?;
    assert_eq!(table.with(&queue, |table| queue.download(table))?, [1; 100]);
    drop(table);
    assert!(directory.files().is_empty());
    Ok(())
}

#[test]
fn more_than_the_disk_holds_is_an_error_and_leaves_no_file() -> Result<()> {
    let directory = Folder::create();
    let queue = asynchronous().with_allocator(FileBacked::new(Direct, &directory.0));
    let error = queue.zeros_in::<u8, Host>("vast", 1 << 62).unwrap_err();
    assert_exhausted(&error, &["\"vast\"", "4611686018427387904 bytes", "the disk of", "left"]);
    assert!(directory.files().is_empty());

    let mut small = queue.zeros_in::<u8, Host>("small", 5000)?;
    small[4999] = 1;
    let maps = std::fs::read_to_string("/proc/self/maps")?;
    let start = format!("{:x}-", small.as_ptr().addr());
    assert!(maps.lines().any(|line| line.starts_with(&start) && line.contains("polykern-")));
    assert!(directory.files().is_empty());
    Ok(())
}

#[test]
fn a_buffer_that_cannot_be_parked_stays_in_memory() -> Result<()> {
    #[kernel]
    fn refuse(#[each] value: &mut u32) {
        assert!(*value == 0, "refused");
    }
    let (queue, directory) = (asynchronous(), Folder::create());
    let nowhere = FileBacked::new(Direct, directory.0.join("missing"));
    let mut table = FileBuffer::new(&nowhere, queue.upload("table", &[5u32])?);
    assert_mentions(&table.park(&queue).unwrap_err(), &["4 bytes of \"table\"", "missing"]);
    assert_eq!(table.with(&queue, |table| queue.download(table))?, [5]);

    let mut poisoned = queue.upload("poisoned", &[5u32])?;
    failure(&queue, refuse(&queue, 1, &mut poisoned));
    let mut table = FileBuffer::new(&FileBacked::new(Direct, &directory.0), poisoned);
    assert_mentions(&table.park(&queue).unwrap_err(), &["refused"]);
    assert!(!table.is_parked() && directory.files().is_empty());
    Ok(())
}

#[test]
fn a_parked_buffer_keeps_its_alignment() -> Result<()> {
    const ALIGN: usize = 1 << 20;
    let (queue, directory) = (asynchronous(), Folder::create());
    let bytes = queue.bytes_in::<Host>("bytes", Layout::from_size_align(10, ALIGN).unwrap())?;
    let mut bytes = FileBuffer::new(&FileBacked::new(Direct, &directory.0), bytes);
    bytes.park(&queue)?;
    for _ in 0..2 {
        assert_eq!(bytes.with_mut(&queue, |bytes| Ok(bytes.as_ptr().addr() % ALIGN))?, 0);
    }
    Ok(())
}
